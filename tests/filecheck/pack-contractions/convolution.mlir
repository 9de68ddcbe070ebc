// RUN: tanoak-opt %s -p pack-contractions | filecheck %s
// RUN: tanoak-opt %s -p lower-to-core | filecheck %s --check-prefix=CORE

// The windows are copied, and then 2 * 6 * 6 rows meet 5 columns over a depth of 3 * 3 * 4.
// CHECK-LABEL: @convolution
// CHECK:         %[[WINDOWS:.*]] = linalg.generic {{.*}} ins(%images : {{.*}}core.packed
// CHECK:         linalg.generic {{.*}} ins(%[[WINDOWS]], %kernel :
// CORE-LABEL:  @convolution
// CORE-DAG:      %[[ROWS:.*]] = arith.constant 72 : index
// CORE-DAG:      %[[COLUMNS:.*]] = arith.constant 5 : index
// CORE-DAG:      %[[DEPTH:.*]] = arith.constant 36 : index
// CORE:          core.matmul [%[[ROWS]], %[[COLUMNS]], %[[DEPTH]]]
func.func @convolution(%images: tensor<2x8x8x4xf64>, %kernel: tensor<3x3x4x5xf64>,
    %start: tensor<2x6x6x5xf64>) -> tensor<2x6x6x5xf64> {
  %r = linalg.conv_2d_nhwc_hwcf ins(%images, %kernel : tensor<2x8x8x4xf64>, tensor<3x3x4x5xf64>)
      outs(%start : tensor<2x6x6x5xf64>) -> tensor<2x6x6x5xf64>
  func.return %r : tensor<2x6x6x5xf64>
}

// CHECK-LABEL: @needs_no_copy
// CHECK-NEXT:    linalg.batch_matmul
// CORE-LABEL:  @needs_no_copy
// CORE:          scf.for
// CORE:            core.matmul
func.func @needs_no_copy(%a: tensor<?x?x?xf64>, %start: tensor<?x?x?xf64>) -> tensor<?x?x?xf64> {
  %r = linalg.batch_matmul ins(%a, %a : tensor<?x?x?xf64>, tensor<?x?x?xf64>)
      outs(%start : tensor<?x?x?xf64>) -> tensor<?x?x?xf64>
  func.return %r : tensor<?x?x?xf64>
}
