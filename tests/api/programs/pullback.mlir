func.func @scaled(%x: tensor<?xf64>, %n: i64, %k: f64) -> tensor<?xf64> {
  %c0 = arith.constant 0 : index
  vector.print %n : i64
  %size = tensor.dim %x, %c0 : tensor<?xf64>
  %factors = tensor.splat %k[%size] : tensor<?xf64>
  %squares = arith.mulf %x, %x : tensor<?xf64>
  %y = arith.mulf %squares, %factors : tensor<?xf64>
  func.return %y : tensor<?xf64>
}
