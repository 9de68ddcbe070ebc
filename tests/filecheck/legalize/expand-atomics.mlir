// RUN: tanoak-opt %s -p expand-atomics | filecheck %s

func.func private @deposit(%total: memref<f64>, %x: f64) {
  %old = memref.atomic_rmw addf %x, %total[] : (f64, memref<f64>) -> f64
  func.return
}

// Only the loop that reaches the update must run in order.
func.func @loops(%total: memref<f64>, %all: memref<8xf64>, %x: f64) {
  scf.forall (%i) in (8) {
    func.call @deposit(%total, %x) : (memref<f64>, f64) -> ()
  }
  scf.forall (%i) in (8) {
    memref.store %x, %all[%i] : memref<8xf64>
  }
  func.return
}

// CHECK:      builtin.module {
// CHECK-NEXT:   func.func private @deposit(%total: memref<f64>, %x: f64) {
// CHECK-NEXT:     %old = memref.load %total[] : memref<f64>
// CHECK-NEXT:     %0 = arith.addf %old, %x : f64
// CHECK-NEXT:     memref.store %0, %total[] : memref<f64>
// CHECK-NEXT:     func.return
// CHECK-NEXT:   }
// CHECK-NEXT:   func.func @loops(%total: memref<f64>, %all: memref<8xf64>, %x: f64) {
// CHECK-NEXT:     scf.forall (%i) in (8) {
// CHECK-NEXT:       func.call @deposit(%total, %x) : (memref<f64>, f64) -> ()
// CHECK-NEXT:       scf.forall.in_parallel {
// CHECK-NEXT:       }
// CHECK-NEXT:     } {core.in_order}
// CHECK-NEXT:     scf.forall (%i_1) in (8) {
// CHECK-NEXT:       memref.store %x, %all[%i_1] : memref<8xf64>
// CHECK-NEXT:       scf.forall.in_parallel {
// CHECK-NEXT:       }
// CHECK-NEXT:     }
// CHECK-NEXT:     func.return
// CHECK-NEXT:   }
// CHECK-NEXT: }
