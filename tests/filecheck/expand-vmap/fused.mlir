// RUN: tanoak-opt %s -p optimize-loops | filecheck %s

// The sizes do not vary, so the one allocation comes before one nest of loops.
// CHECK-LABEL: @sines
// CHECK:         %[[OUT:.*]] = core.alloc {{.*}} uninitialized
// CHECK-NOT:     core.alloc
// CHECK:         scf.for
// CHECK-NOT:       core.alloc
// CHECK:           scf.for
// CHECK:             %[[SINE:.*]] = math.sin
// CHECK:             core.store %[[SINE]], %[[OUT]]
// CHECK-NOT:     core.alloc
// CHECK-NOT:     scf.for
func.func @sines(%m: tensor<?x?xf64>) -> tensor<?x?xf64> {
  %sines = fn.vmap (%row: tensor<?xf64> in %m: tensor<?x?xf64>) -> tensor<?x?xf64> {
    %sine = math.sin %row : tensor<?xf64>
    fn.yield %sine : tensor<?xf64>
  }
  func.return %sines : tensor<?x?xf64>
}
