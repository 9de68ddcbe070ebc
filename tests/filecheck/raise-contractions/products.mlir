// RUN: tanoak-opt %s -p raise-contractions | filecheck %s

!M = tensor<?x?xf64>
!Cube = tensor<?x?x?xf64>

// CHECK-LABEL: @two_matrices
// CHECK:         linalg.generic {{.*}}"parallel", "reduction", "parallel"]} ins(%a, %b :
// CHECK:           arith.mulf
// CHECK-NEXT:      arith.addf
// CHECK-NOT:     linalg.reduce
func.func @two_matrices(%a: !M, %b: !M, %empty: !Cube, %start: !M) -> !M {
  %terms = linalg.generic {
      indexing_maps = [affine_map<(i, j, k) -> (i, j)>, affine_map<(i, j, k) -> (j, k)>,
                       affine_map<(i, j, k) -> (i, j, k)>],
      iterator_types = ["parallel", "parallel", "parallel"]}
      ins(%a, %b : !M, !M) outs(%empty : !Cube) {
    ^bb0(%x: f64, %y: f64, %unused: f64):
      %xy = arith.mulf %x, %y : f64
      linalg.yield %xy : f64
  } -> !Cube
  %sum = linalg.reduce { arith.addf } ins(%terms : !Cube) outs(%start : !M) dimensions = [1]
  func.return %sum : !M
}

// Dot products of rows read each element once, so they are left to fusion.
// CHECK-LABEL: @rows
// CHECK-NEXT:    linalg.mul
// CHECK-NEXT:    linalg.reduce
func.func @rows(%a: !M, %b: !M, %start: tensor<?xf64>) -> tensor<?xf64> {
  %terms = linalg.mul ins(%a, %b : !M, !M) outs(%a : !M) -> !M
  %sum = linalg.reduce { arith.addf } ins(%terms : !M) outs(%start : tensor<?xf64>) dimensions = [1]
  func.return %sum : tensor<?xf64>
}
