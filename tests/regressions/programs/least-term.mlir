// Only the least term of a loop is differentiated. Computing it again must not store it again.

// The least of 9 and of x^2 - i x, for i below n. At x = 2 and n = 3 that is x^2 - 2 x.
// CASE: --entry least --gradient x --args '[2, 3]'
// GIVES: 2
func.func @least(%x: f64, %n: index) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %nine = arith.constant 9.0 : f64
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%best = %nine) -> (f64) {
    %whole = arith.index_cast %i : index to i64
    %k = arith.sitofp %whole : i64 to f64
    %less = arith.subf %x, %k : f64
    %term = arith.mulf %x, %less : f64
    %next = arith.minimumf %best, %term : f64
    scf.yield %next : f64
  }
  func.return %r : f64
}
