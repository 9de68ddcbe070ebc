// RUN: tanoak-opt %s --split-input-file -p monomorphize --verify-diagnostics

!a = !fn.var<a>

func.func @double(%x: !a) {
  %pair = agg.make(%x, %x) : (!a, !a) -> tuple<!a, !a>
  // expected-error @below {{@double recurses at ever larger type arguments}}
  fn.call @double(%pair) : (tuple<!a, !a>) -> ()
  func.return
}

func.func @start(%x: f64) {
  fn.call @double(%x) : (f64) -> ()
  func.return
}

// -----

!a = !fn.var<a>

// expected-error @below {{@Nest recurses at ever larger type arguments}}
adt.data @Nest<a> { Stop, Deeper(!a, !adt.data<@Nest, tuple<!a>>) }

// -----

func.func private @external(!fn.var<a>)

func.func @caller(%x: f64) {
  // expected-error @below {{@external has no body, so it cannot be generic}}
  fn.call @external(%x) : (f64) -> ()
  func.return
}
