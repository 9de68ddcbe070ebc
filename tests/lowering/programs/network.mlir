// One scalar through every kind of tensor op, for gradients.

!V = tensor<?xf64>
!M = tensor<?x?xf64>

func.func @score(%w: !M, %x: !V, %buffer: memref<?xf64>) -> f64 {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %n = tensor.dim %w, %c0 : !M
  %scale = tensor.extract %x[%c0] : !V
  %empty = tensor.empty(%n) : !V
  %bias = linalg.fill ins(%scale : f64) outs(%empty : !V) -> !V
  %z = linalg.matvec ins(%w, %x : !M, !V) outs(%bias : !V) -> !V
  %h = math.tanh %z : !V
  %p = linalg.softmax dimension(0) ins(%h : !V) outs(%empty : !V) -> !V
  %head = tensor.extract_slice %z[0] [%c2] [2] : !V to !V
  %q = tensor.insert_slice %head into %p[1] [%c2] [1] : !V into !V
  %held = bufferization.to_tensor %buffer : memref<?xf64> to !V
  %r = arith.mulf %q, %held : !V
  %back = linalg.vecmat ins(%r, %w : !V, !M) outs(%x : !V) -> !V
  %padded = tensor.pad %back low[1] high[0] {
  ^bb0(%i: index):
    tensor.yield %scale : f64
  } : !V to !V
  %all = tensor.concat dim(0) %padded, %h : (!V, !V) -> !V
  %zero = arith.constant dense<0.0> : tensor<f64>
  %norm = linalg.dot ins(%all, %all : !V, !V) outs(%zero : tensor<f64>) -> tensor<f64>
  %total = linalg.reduce { arith.maximumf } ins(%w : !M) outs(%zero : tensor<f64>) dimensions = [0, 1]
  %both = arith.addf %norm, %total : tensor<f64>
  %y = tensor.extract %both[] : tensor<f64>
  return %y : f64
}
