!S = tensor<f64>
!V = tensor<?xf64>
!M = tensor<?x?xf64>
!B = tensor<?x?x?xf64>
!Images = tensor<?x?x?x?xf64>

#i = affine_map<(i, j) -> (i)>
#j = affine_map<(i, j) -> (j)>
#ij = affine_map<(i, j) -> (i, j)>
#ji = affine_map<(i, j) -> (j, i)>

func.func @products(%a: !M, %x: !V, %y: !V, %s: !S) -> (!V, !V, !S) {
  %ax = linalg.matvec ins(%a, %x : !M, !V) outs(%y : !V) -> !V
  %ya = linalg.vecmat ins(%y, %a : !V, !M) outs(%x : !V) -> !V
  %xx = linalg.dot ins(%x, %x : !V, !V) outs(%s : !S) -> !S
  return %ax, %ya, %xx : !V, !V, !S
}

func.func @gram(%a: !M) -> !M {
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f64
  %n = tensor.dim %a, %c1 : !M
  %empty = tensor.empty(%n, %n) : !M
  %zeros = linalg.fill ins(%zero : f64) outs(%empty : !M) -> !M
  %r = linalg.matmul
      indexing_maps = [affine_map<(m, n, k) -> (k, m)>, affine_map<(m, n, k) -> (k, n)>,
                       affine_map<(m, n, k) -> (m, n)>]
      ins(%a, %a : !M, !M) outs(%zeros : !M) -> !M
  return %r : !M
}

func.func @batched(%a: !B, %b: !B, %c: !B) -> !B {
  %r = linalg.batch_matmul ins(%a, %b : !B, !B) outs(%c : !B) -> !B
  return %r : !B
}

func.func @counts(%a: tensor<2x2xi8>, %c: tensor<2x2xi32>) -> tensor<2x2xi32> {
  %r = linalg.matmul ins(%a, %a : tensor<2x2xi8>, tensor<2x2xi8>) outs(%c : tensor<2x2xi32>)
      -> tensor<2x2xi32>
  return %r : tensor<2x2xi32>
}

func.func @outer(%x: !V, %y: !V, %c: !M) -> !M {
  %r = linalg.generic {indexing_maps = [#i, #j, #ij], iterator_types = ["parallel", "parallel"]}
      ins(%x, %y : !V, !V) outs(%c : !M) {
  ^bb0(%a: f64, %b: f64, %sum: f64):
    %p = arith.mulf %a, %b : f64
    %s = arith.addf %p, %sum : f64
    linalg.yield %s : f64
  } -> !M
  return %r : !M
}

func.func @in_memory(%a: memref<?x?xf64>, %c: memref<?x?xf64>, %sums: memref<?xf64>, %x: f64)
    -> (memref<?x?xf64>, memref<?xf64>) {
  linalg.fill ins(%x : f64) outs(%c : memref<?x?xf64>)
  linalg.matmul ins(%a, %a : memref<?x?xf64>, memref<?x?xf64>) outs(%c : memref<?x?xf64>)
  linalg.add ins(%c, %a : memref<?x?xf64>, memref<?x?xf64>) outs(%c : memref<?x?xf64>)
  linalg.reduce { arith.addf } ins(%c : memref<?x?xf64>) outs(%sums : memref<?xf64>) dimensions = [0]
  return %c, %sums : memref<?x?xf64>, memref<?xf64>
}

func.func @named(%a: !V, %b: !V) -> !V {
  %0 = linalg.tanh ins(%a : !V) outs(%a : !V) -> !V
  %1 = linalg.max ins(%0, %b : !V, !V) outs(%a : !V) -> !V
  %2 = linalg.square ins(%1 : !V) outs(%a : !V) -> !V
  %3 = linalg.elementwise kind=#linalg.elementwise_kind<exp> ins(%2 : !V) outs(%a : !V) -> !V
  %4 = linalg.reciprocal ins(%3 : !V) outs(%a : !V) -> !V
  %5 = linalg.map { arith.subf } ins(%4, %a : !V, !V) outs(%a : !V)
  %6 = linalg.map ins(%5, %b : !V, !V) outs(%a : !V) (%x: f64, %y: f64, %unused: f64) {
    %q = arith.divf %x, %y : f64
    linalg.yield %q : f64
  }
  %7 = linalg.copy ins(%6 : !V) outs(%a : !V) -> !V
  return %7 : !V
}

func.func @rearranged(%a: !B, %x: !V, %like: !B) -> !B {
  %t = linalg.transpose ins(%a : !B) outs(%like : !B) permutation = [2, 0, 1]
  %b = linalg.broadcast ins(%x : !V) outs(%like : !B) dimensions = [0, 2]
  %r = linalg.mul ins(%t, %b : !B, !B) outs(%like : !B) -> !B
  return %r : !B
}

func.func @totals(%a: !M, %row: !V, %s: !S) -> (!V, !S) {
  %largest = linalg.reduce { arith.maximumf } ins(%a : !M) outs(%row : !V) dimensions = [0]
  %e = math.exp %a : !M
  %sum = linalg.reduce ins(%e : !M) outs(%s : !S) dimensions = [0, 1] (%x: f64, %total: f64) {
    %next = arith.addf %x, %total : f64
    linalg.yield %next : f64
  }
  return %largest, %sum : !V, !S
}

func.func @argmax(%a: !M, %floor: !V, %none: tensor<?xindex>) -> (!V, tensor<?xindex>) {
  %r:2 = linalg.generic {indexing_maps = [#ij, #i, #i], iterator_types = ["parallel", "reduction"]}
      ins(%a : !M) outs(%floor, %none : !V, tensor<?xindex>) {
  ^bb0(%x: f64, %best: f64, %at: index):
    %j = linalg.index 1 : index
    %better = arith.cmpf ogt, %x, %best : f64
    %value = arith.select %better, %x, %best : f64
    %place = arith.select %better, %j, %at : index
    linalg.yield %value, %place : f64, index
  } -> (!V, tensor<?xindex>)
  return %r#0, %r#1 : !V, tensor<?xindex>
}

func.func @both_ways(%a: !M, %t: !M, %x: f64) -> (!M, !M) {
  %r:2 = linalg.generic {indexing_maps = [#ij, affine_map<(i, j) -> ()>, #ij, #ji],
                         iterator_types = ["parallel", "parallel"]}
      ins(%a, %x : !M, f64) outs(%a, %t : !M, !M) {
  ^bb0(%item: f64, %scale: f64, %same: f64, %old: f64):
    %scaled = arith.mulf %item, %scale : f64
    %added = arith.addf %item, %old : f64
    linalg.yield %scaled, %added : f64, f64
  } -> (!M, !M)
  return %r#0, %r#1 : !M, !M
}

// The coefficients of a product of polynomials.
func.func @scatter(%x: !V, %y: !V, %z: !V) -> !V {
  %r = linalg.generic {indexing_maps = [#i, #j, affine_map<(i, j) -> (i + j)>],
                       iterator_types = ["reduction", "reduction"]}
      ins(%x, %y : !V, !V) outs(%z : !V) {
  ^bb0(%a: f64, %b: f64, %sum: f64):
    %p = arith.mulf %a, %b : f64
    %s = arith.addf %sum, %p : f64
    linalg.yield %s : f64
  } -> !V
  return %r : !V
}

func.func @cycle(%x: !V, %like: !V) -> !V {
  %r = linalg.generic {indexing_maps = [affine_map<(i) -> ((i - 1) mod 3)>, affine_map<(i) -> (i)>],
                       iterator_types = ["parallel"]}
      ins(%x : !V) outs(%like : !V) {
  ^bb0(%a: f64, %unused: f64):
    linalg.yield %a : f64
  } -> !V
  return %r : !V
}

func.func @softmax(%a: !M, %x: !V) -> (!M, !V) {
  %columns = linalg.softmax dimension(0) ins(%a : !M) outs(%a : !M) -> !M
  %p = linalg.softmax dimension(0) ins(%x : !V) outs(%x : !V) -> !V
  return %columns, %p : !M, !V
}

func.func @correlate(%x: !V, %k: !V, %y: !V) -> !V {
  %r = linalg.conv_1d ins(%x, %k : !V, !V) outs(%y : !V) -> !V
  return %r : !V
}

func.func @convolve(%x: !Images, %k: !Images, %y: !Images) -> !Images {
  %r = linalg.conv_2d_nhwc_hwcf
      {strides = dense<[2, 1]> : tensor<2xi64>, dilations = dense<[1, 2]> : tensor<2xi64>}
      ins(%x, %k : !Images, !Images) outs(%y : !Images) -> !Images
  return %r : !Images
}

func.func @pool(%x: !Images, %y: !Images) -> !Images {
  %window = tensor.empty() : tensor<2x2xf64>
  %r = linalg.pooling_nchw_max {strides = dense<2> : tensor<2xi64>, dilations = dense<1> : tensor<2xi64>}
      ins(%x, %window : !Images, tensor<2x2xf64>) outs(%y : !Images) -> !Images
  return %r : !Images
}
