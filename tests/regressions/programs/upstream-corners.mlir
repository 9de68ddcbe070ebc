// Corners of upstream ops at which a back end or a partial is easily wrong.

// 5 << 64 has no bits in an index.
// CASE: --entry narrowed --args '[5]'
// GIVES: 0
func.func @narrowed(%a: i64) -> i64 {
  %bits = arith.constant 64 : i128
  %wide = arith.extsi %a : i64 to i128
  %high = arith.shli %wide, %bits : i128
  %cut = arith.index_cast %high : i128 to index
  %again = arith.index_cast %cut : index to i128
  %low = arith.shrsi %again, %bits : i128
  %r = arith.trunci %low : i128 to i64
  func.return %r : i64
}

// CASE: --entry power --gradient x --args '[-1, -128]'
// GIVES: 128
// CASE: --entry power --gradient x --args '[0.5, -128]'
// GIVES: -8.711228593176025e40
func.func @power(%x: f64, %n: i8) -> f64 {
  %y = math.fpowi %x, %n : f64, i8
  func.return %y : f64
}

// CASE: --entry angle --gradient a,b --args '[1e-200, 1e-200]'
// GIVES: [5e199, -5e199]
func.func @angle(%a: f64, %b: f64) -> f64 {
  %y = math.atan2 %a, %b : f64
  func.return %y : f64
}

// CASE: --entry poison --args '[]'
// GIVES: [0, 0]
func.func @poison() -> tensor<2xf64> {
  %p = ub.poison : tensor<2xf64>
  func.return %p : tensor<2xf64>
}

// CASE: --entry add_square --args '[[[1, 2], [3, 4]]]'
// GIVES: [[8, 12], [18, 26]]
func.func @add_square(%a: memref<2x2xi64>) -> memref<2x2xi64> {
  linalg.matmul ins(%a, %a : memref<2x2xi64>, memref<2x2xi64>) outs(%a : memref<2x2xi64>)
  func.return %a : memref<2x2xi64>
}

// CASE: --entry packed_bits --args '[]'
// GIVES: [true, false, true, false, false, false, false, false, false, true]
func.func @packed_bits() -> tensor<10xi1> {
  %bits = arith.constant dense<"0x0502"> : tensor<10xi1>
  func.return %bits : tensor<10xi1>
}

func.func private @srand48(i64)
func.func private @drand48() -> f64

func.func private @noisy(%x: f64) -> f64 attributes {ad.checkpoint} {
  %u = func.call @drand48() : () -> f64
  %y = arith.mulf %u, %x : f64
  func.return %y : f64
}

// The first number that POSIX's generator gives after the seed 1.
// CASE: --entry seeded --gradient x --args '[1]'
// GIVES: 0.041630344771878214
func.func @seeded(%x: f64) -> f64 {
  %seed = arith.constant 1 : i64
  func.call @srand48(%seed) : (i64) -> ()
  %y = func.call @noisy(%x) : (f64) -> f64
  func.return %y : f64
}
