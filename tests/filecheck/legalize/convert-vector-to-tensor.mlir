// RUN: tanoak-opt %s -p convert-vector-to-tensor | filecheck %s

func.func @scaled_sum(%m: memref<?xf32>, %i: index, %k: f32) -> f32 {
  %v = vector.load %m[%i] : memref<?xf32>, vector<4xf32>
  %ks = vector.broadcast %k : f32 to vector<4xf32>
  %scaled = arith.mulf %v, %ks : vector<4xf32>
  %sum = vector.reduction <add>, %scaled, %k : vector<4xf32> into f32
  vector.print %sum : f32
  func.return %sum : f32
}

// CHECK:      builtin.module {
// CHECK-NEXT:   func.func @scaled_sum(%m: memref<?xf32>, %i: index, %k: f32) -> f32 {
// CHECK-NEXT:     %0 = arith.constant 4 : index
// CHECK-NEXT:     %v = tensor.generate {
// CHECK-NEXT:     ^bb0(%1: index):
// CHECK-NEXT:       %2 = arith.addi %i, %1 : index
// CHECK-NEXT:       %3 = memref.load %m[%2] : memref<?xf32>
// CHECK-NEXT:       tensor.yield %3 : f32
// CHECK-NEXT:     } : tensor<4xf32>
// CHECK-NEXT:     %4 = arith.constant 4 : index
// CHECK-NEXT:     %ks = tensor.generate {
// CHECK-NEXT:     ^bb0(%5: index):
// CHECK-NEXT:       tensor.yield %k : f32
// CHECK-NEXT:     } : tensor<4xf32>
// CHECK-NEXT:     %scaled = arith.mulf %v, %ks : tensor<4xf32>
// CHECK-NEXT:     %6 = tensor.generate {
// CHECK-NEXT:       tensor.yield %k : f32
// CHECK-NEXT:     } : tensor<f32>
// CHECK-NEXT:     %7 = linalg.generic {indexing_maps = [affine_map<(d0) -> (d0)>, affine_map<(d0) -> ()>], iterator_types = ["reduction"]} ins(%scaled : tensor<4xf32>) outs(%6 : tensor<f32>) {
// CHECK-NEXT:     ^bb0(%8: f32, %9: f32):
// CHECK-NEXT:       %10 = arith.addf %9, %8 : f32
// CHECK-NEXT:       linalg.yield %10 : f32
// CHECK-NEXT:     } -> tensor<f32>
// CHECK-NEXT:     %sum = tensor.extract %7[] : tensor<f32>
// CHECK-NEXT:     %11 = arith.extf %sum : f32 to f64
// CHECK-NEXT:     core.print %11 : f64 then ""
// CHECK-NEXT:     core.print "\0A"
// CHECK-NEXT:     func.return %sum : f32
// CHECK-NEXT:   }
// CHECK-NEXT: }
