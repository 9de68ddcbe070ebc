// RUN: tanoak-opt %s -p simplify,choose-checkpoints | filecheck %s
// RUN: tanoak-opt %s -p 'simplify,choose-checkpoints{rank=2}' | filecheck %s --check-prefix DEEPER
// RUN: tanoak-opt %s -p differentiate,mark-commits | filecheck %s --check-prefix COMMITS

// The loop over the array is never chosen. The inner loop of steps is chosen at the second attempt.
// CHECK:       core.next_rank = 2
// CHECK-LABEL: func.func private @simulate
// CHECK-NOT:     ad.checkpoint
// CHECK:         math.sin
// CHECK-NEXT:    scf.yield
// CHECK-NEXT:    {{}$}}
// CHECK-NEXT:    scf.yield
// CHECK-NEXT:    } {ad.checkpoint = "automatic"}

// DEEPER-NOT:     core.next_rank
// DEEPER-COUNT-2: {ad.checkpoint = "automatic"}
// DEEPER-NOT:     ad.checkpoint
func.func private @simulate(%x: f64, %n: index) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %a = memref.alloc(%n) : memref<?xf64>
  scf.for %i = %c0 to %n step %c1 {
    memref.store %x, %a[%i] : memref<?xf64>
  }
  %start = memref.load %a[%c0] : memref<?xf64>
  %y = scf.for %stage = %c0 to %n step %c1 iter_args(%u = %start) -> f64 {
    %end = scf.for %t = %c0 to %n step %c1 iter_args(%v = %u) -> f64 {
      %next = math.sin %v : f64
      scf.yield %next : f64
    }
    scf.yield %end : f64
  }
  func.return %y : f64
}

// Only the write to the argument cannot be undone, and it comes after the tape.
// COMMITS-LABEL: func.func @step
// COMMITS-NOT:     core.commits
// COMMITS:         core.pop
// COMMITS:         core.store {{%\w+}}, %out{{.*}} {core.commits}
func.func @step(%x: f64, %n: index, %out: memref<f64>) {
  %slope = ad.gradient @simulate(%x, %n) wrt [0] : (f64, index) -> f64
  memref.store %slope, %out[] : memref<f64>
  func.return
}
