// RUN: tanoak-opt %s -p order-contractions | filecheck %s

!M = tensor<?x?xf64>

#chain = {
  indexing_maps = [affine_map<(i, j, k, l) -> (i, j)>, affine_map<(i, j, k, l) -> (j, k)>,
                   affine_map<(i, j, k, l) -> (k, l)>, affine_map<(i, j, k, l) -> (i, l)>],
  iterator_types = ["parallel", "reduction", "reduction", "parallel"]}

// CHECK-LABEL: @static_sizes
// CHECK-NOT:     scf.if
// CHECK:         %[[BC:.*]] = linalg.generic {{.*}} ins(%b, %c :
// CHECK:         linalg.generic {{.*}} ins(%a, %[[BC]] :
func.func @static_sizes(%a: tensor<90x2xf64>, %b: tensor<2x90xf64>, %c: tensor<90x2xf64>, %start: !M) -> !M {
  %r = linalg.generic #chain ins(%a, %b, %c : tensor<90x2xf64>, tensor<2x90xf64>, tensor<90x2xf64>)
      outs(%start : !M) {
    ^bb0(%x: f64, %y: f64, %z: f64, %sum: f64):
      %xy = arith.mulf %x, %y : f64
      %xyz = arith.mulf %xy, %z : f64
      %next = arith.addf %sum, %xyz : f64
      linalg.yield %next : f64
  } -> !M
  func.return %r : !M
}

// CHECK-LABEL: @dynamic_sizes
// CHECK:         %[[CHEAPER:.*]] = arith.cmpi ule
// CHECK-NEXT:    scf.if %[[CHEAPER]]
// CHECK:           %[[AB:.*]] = linalg.generic {{.*}} ins(%a, %b :
// CHECK:           linalg.generic {{.*}} ins(%c, %[[AB]] :
// CHECK:         } else {
// CHECK:           %[[BC:.*]] = linalg.generic {{.*}} ins(%b, %c :
// CHECK:           linalg.generic {{.*}} ins(%a, %[[BC]] :
func.func @dynamic_sizes(%a: !M, %b: !M, %c: !M, %start: !M) -> !M {
  %r = linalg.generic #chain ins(%a, %b, %c : !M, !M, !M) outs(%start : !M) {
    ^bb0(%x: f64, %y: f64, %z: f64, %sum: f64):
      %xy = arith.mulf %x, %y : f64
      %xyz = arith.mulf %xy, %z : f64
      %next = arith.addf %sum, %xyz : f64
      linalg.yield %next : f64
  } -> !M
  func.return %r : !M
}
