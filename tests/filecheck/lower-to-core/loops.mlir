// RUN: tanoak-opt %s -p lower-to-core | filecheck %s

// A counter starts at 0 and steps by 1, and the loop keeps its marks.
func.func @stepped(%m: memref<?xf64>, %x: f64) {
  affine.for %i = 2 to 9 step 3 {
    affine.store %x, %m[%i] : memref<?xf64>
  } {ad.checkpoint}
  func.return
}
// CHECK-LABEL: @stepped
// CHECK-DAG:     %[[ZERO:.*]] = arith.constant 0 : index
// CHECK-DAG:     %[[THREE:.*]] = arith.constant 3 : index
// CHECK:         scf.for %[[K:.*]] = %[[ZERO]] to %[[THREE]]
// CHECK-NEXT:      arith.muli %[[K]], %[[THREE]]
// CHECK-NEXT:      %i = arith.addi
// CHECK-NEXT:      arith.cmpi ult, %i, %m_size0
// CHECK-NEXT:      core.check %{{.*}}, "IndexError", "index {} is out of bounds for size {}"
// CHECK:         } {ad.checkpoint}

// A loop over a whole dimension needs no check, and neither does a constant in range.
func.func @rows(%m: memref<?x3xf64>, %x: f64) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = memref.dim %m, %c0 : memref<?x3xf64>
  scf.parallel (%i) = (%c0) to (%n) step (%c1) {
    memref.store %x, %m[%i, %c1] : memref<?x3xf64>
  }
  func.return
}
// CHECK-LABEL: @rows
// CHECK-NOT:     core.check
// CHECK:         } {core.independent, core.parallel}

// A check is not repeated where an earlier one dominates it.
func.func @twice(%t: tensor<?xi64>, %i: index, %j: index) -> (i64, i64, i64) {
  %a = tensor.extract %t[%i] : tensor<?xi64>
  %b = tensor.extract %t[%i] : tensor<?xi64>
  %c = tensor.extract %t[%j] {core.in_bounds} : tensor<?xi64>
  func.return %a, %b, %c : i64, i64, i64
}
// CHECK-LABEL: @twice
// CHECK:         core.check
// CHECK-NOT:     core.check

func.func @spin(%flag: memref<i1>) {
  scf.while : () -> () {
    %go = memref.load %flag[] : memref<i1>
    scf.condition(%go)
  } do {
    scf.yield
  }
  func.return
}
// CHECK-LABEL: @spin
// CHECK-NEXT:    scf.while
// CHECK-NEXT:      %go = core.load %flag[%flag_offset] slot 0 of <const i1> : i1
// CHECK-NEXT:      scf.condition(%go)
