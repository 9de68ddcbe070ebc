// RUN: tanoak-opt %s -p sink-allocations | filecheck %s

// It stops at the loop, which would otherwise make a new array at each iteration.
// CHECK-LABEL: @first_use
// CHECK:         math.exp
// CHECK-NEXT:    %array = core.alloc
// CHECK-NEXT:    scf.for
func.func @first_use(%x: f64, %n: index) -> !core.ref {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %array = core.alloc %n of <f64>
  %y = math.exp %x : f64
  scf.for %i = %c0 to %n step %c1 {
    core.store %y, %array[%i] slot 0 of <f64> : f64
  }
  func.return %array : !core.ref
}
