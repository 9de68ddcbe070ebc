// RUN: tanoak-opt %s -p simplify,transform-loops,promote-accumulators | filecheck %s
// RUN: tanoak-opt %s -p 'differentiate{loops=true}' | filecheck %s --check-prefix UNDO

// The loop reads other elements of the array, so a test picks between two loops.
// CHECK-LABEL: func.func private @substitute
// CHECK:         scf.for
// CHECK:           scf.if
// CHECK:             [[TOTAL:%\w+]] = scf.for {{.*}} iter_args
// CHECK-NOT:           core.store
// CHECK:               scf.yield
// CHECK:             core.store [[TOTAL]]
// CHECK:               core.store
// CHECK-NEXT:        } {core.cold}

// What the inner loop loads is not taped: the reverse sweep undoes the one store after it.
// UNDO-LABEL: func.func @slope
// UNDO:         scf.for {{.*}} iter_args
// UNDO-NOT:       core.push
// UNDO:           scf.yield
// UNDO:         [[OLD:%old\w*]] = core.load [[ARRAY:%\w+]]
// UNDO:         core.push {{.*}}[[OLD]]
// UNDO:         [[POPPED:%old\w*]] = core.pop
// UNDO-NEXT:    core.store [[POPPED]], [[ARRAY]]
func.func private @substitute(%x: f64, %n: index, %last: index) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %a = memref.alloc(%n) : memref<?xf64>
  memref.store %x, %a[%c0] : memref<?xf64>
  scf.for %i = %c0 to %n step %c1 {
    scf.for %k = %c0 to %i step %c1 {
      %ai = memref.load %a[%i] : memref<?xf64>
      %ak = memref.load %a[%k] : memref<?xf64>
      %term = arith.mulf %ak, %x : f64
      %sum = arith.addf %ai, %term : f64
      memref.store %sum, %a[%i] : memref<?xf64>
    }
  }
  %y = memref.load %a[%last] : memref<?xf64>
  func.return %y : f64
}

// A fault in the loop must leave the caller's memory as it was written.
// CHECK-LABEL: func.func private @into_argument
// CHECK-NOT:     iter_args
// CHECK:         func.return
func.func private @into_argument(%x: f64, %n: index, %a: memref<?xf64>) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %k = %c0 to %n step %c1 {
    %old = memref.load %a[%c0] : memref<?xf64>
    %sum = arith.addf %old, %x : f64
    memref.store %sum, %a[%c0] : memref<?xf64>
  }
  %y = memref.load %a[%c0] : memref<?xf64>
  func.return %y : f64
}

func.func @slope(%x: f64, %n: index, %last: index, %a: memref<?xf64>) -> (f64, f64) {
  %d = ad.gradient @substitute(%x, %n, %last) wrt [0] : (f64, index, index) -> f64
  %e = ad.gradient @into_argument(%x, %n, %a) wrt [0] : (f64, index, memref<?xf64>) -> f64
  func.return %d, %e : f64, f64
}
