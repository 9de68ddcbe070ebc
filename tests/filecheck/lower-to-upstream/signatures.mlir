// RUN: tanoak-opt %s -p lower-to-upstream | filecheck %s
// RUN: tanoak-opt %s -p lower-to-upstream | tanoak-opt -p lower-to-upstream | filecheck %s

!Layer = !agg.struct<@Layer>
agg.struct @Layer { weights: tensor<?xf64>, bias: f64 }

// A struct is spread, and the arrays in it stay whole.
// CHECK:       func.func private @tanoak.leaves.apply(
// CHECK-LABEL: func.func @apply(
// CHECK-SAME:    %{{.*}}: tensor<?xf64>, %{{.*}}: f64, %out: memref<2xf64>) -> tensor<?xf64>
// CHECK-SAME:    llvm.emit_c_interface
// CHECK:         bufferization.to_buffer %{{.*}} read_only
// CHECK:         func.call @tanoak.borrow(
// CHECK:         func.call @tanoak.leaves.apply(
// CHECK:         bufferization.to_tensor %{{.*}} restrict writable
func.func @apply(%layer: !Layer, %out: memref<2xf64>) -> tensor<?xf64>
    attributes {llvm.emit_c_interface} {
  %weights = agg.get %layer["weights"] : !Layer -> tensor<?xf64>
  %bias = agg.get %layer["bias"] : !Layer -> f64
  affine.store %bias, %out[0] : memref<2xf64>
  func.return %weights : tensor<?xf64>
}
