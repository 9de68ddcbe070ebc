// Both back ends refuse recursion at ever larger types, though this call would end.

!a = !fn.var<a>

// CASE: --entry start --args '[false]'
// FAILS: growing.mlir:\d+:\d+: error: @nest recurses at ever larger
func.func @start(%go: i1) {
  fn.call @nest(%go, %go) : (i1, i1) -> ()
  func.return
}

func.func @nest(%go: i1, %x: !a) {
  scf.if %go {
    %pair = agg.make(%x, %x) : (!a, !a) -> tuple<!a, !a>
    fn.call @nest(%go, %pair) : (i1, tuple<!a, !a>) -> ()
  }
  func.return
}
