// The sum of i * x for i below n, in a loop that threads can share.
func.func @wave(%x: f64, %n: index) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %empty = tensor.empty(%n) : tensor<?xf64>
  %zero = arith.constant dense<0.0> : tensor<f64>
  %sum = linalg.generic {
    indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> ()>], iterator_types = ["reduction"]
  } ins(%empty : tensor<?xf64>) outs(%zero : tensor<f64>) {
  ^bb0(%unused: f64, %total: f64):
    %i = linalg.index 0 : index
    %whole = arith.index_cast %i : index to i64
    %term = arith.sitofp %whole : i64 to f64
    %scaled = arith.mulf %term, %x : f64
    %next = arith.addf %total, %scaled : f64
    linalg.yield %next : f64
  } -> tensor<f64>
  %result = tensor.extract %sum[] : tensor<f64>
  func.return %result : f64
}
