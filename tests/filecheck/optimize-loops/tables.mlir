// RUN: tanoak-opt %s -p finish-loops | filecheck %s

// CHECK-LABEL: @pair
// CHECK-NOT:     core.alloc
// CHECK:         %[[SECOND:.*]] = arith.cmpi eq, %i, %c1
// CHECK-NEXT:    arith.select %[[SECOND]], %b, %a
func.func @pair(%a: f64, %b: f64, %i: index) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %table = core.alloc %c2 of <f64> uninitialized
  core.store %a, %table[%c0] slot 0 of <f64> first : f64
  core.store %b, %table[%c1] slot 0 of <f64> first : f64
  %frozen = core.freeze %table
  %item = core.load %frozen[%i] slot 0 of <f64> frozen : f64
  func.return %item : f64
}
