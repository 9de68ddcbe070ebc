// MLIR prints the aliases of locations after the ops that use them.

// CASE: --entry quotient --args '[7, 2]'
// GIVES: 3
// CASE: --entry quotient --args '[7, 0]'
// FAILS: kernel.c:4:12: error: .*zero
func.func @quotient(%a: i64 loc(#parameter), %b: i64) -> i64 {
  %r = arith.divsi %a, %b : i64 loc(#division)
  func.return %r : i64 loc(callsite(#division at #parameter))
} loc(#function)

#function = loc("kernel.c":3:1 to 5:2)
#parameter = loc("kernel.c":3:15 to :16)
#division = loc("kernel.c":4:12)
