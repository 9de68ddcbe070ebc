// RUN: tanoak-opt %s -p unswitch-broadcasts | filecheck %s

// CHECK-LABEL: @sum
// Neither is broadcast.
// CHECK:         scf.for %[[I:.*]] =
// CHECK-NEXT:      core.load %x[%[[I]]]
// CHECK-NEXT:      core.load %b[%[[I]]]
// Only %x is.
// CHECK:         core.load %x[%c0]
// CHECK:         scf.for %[[J:.*]] =
// CHECK-NEXT:      core.load %b[%[[J]]]
// Only %b is.
// CHECK:         core.load %b[%c0]
// CHECK:         scf.for %[[K:.*]] =
// CHECK-NEXT:      core.load %x[%[[K]]]
// CHECK:         arith.select %p
// CHECK:         core.cold
func.func @sum(%y: !core.ref, %x: !core.ref, %b: !core.ref, %n: index, %p: i1, %q: i1) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
    %in_x = arith.select %p, %c0, %i : index
    %in_b = arith.select %q, %c0, %i : index
    %left = core.load %x[%in_x] slot 0 of <f64> frozen : f64
    %right = core.load %b[%in_b] slot 0 of <f64> frozen : f64
    %total = arith.addf %left, %right : f64
    core.store %total, %y[%i] slot 0 of <f64> : f64
  }
  func.return
}
