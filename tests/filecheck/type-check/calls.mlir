// RUN: tanoak-opt %s -p type-check --split-input-file --verify-diagnostics

// expected-note @+1 {{@square is declared here}}
func.func private @square(f64) -> f64
// expected-note @+1 {{@Point is declared here}}
agg.struct @Point { x: f64 }

func.func @plain(%x: f64, %n: i64) {
  // expected-error @+1 {{unknown function @sqaure; did you mean 'square'?}}
  %misspelt = func.call @sqaure(%x) : (f64) -> f64
  // expected-error @+1 {{unknown function @square::inner}}
  %path = func.call @square::@inner(%x) : (f64) -> f64
  // expected-error @+1 {{@square: expected 1 argument, found 2}}
  %long = func.call @square(%x, %x) : (f64, f64) -> f64
  // expected-error @+1 {{argument 0 of @square: expected f64, found i64}}
  %argument = func.call @square(%n) : (i64) -> f64
  // expected-error @+1 {{result 0 of @square: expected f64, found i64}}
  %result = func.call @square(%x) : (f64) -> i64
  // expected-error @+1 {{expected a function, found @Point}}
  %type = func.call @Point(%x) : (f64) -> f64
  // expected-error @+1 {{unknown function @cube}}
  %slope = ad.gradient @cube(%x) wrt [0] : (f64) -> f64
  func.return
}

// -----

func.func @wrong_type(%n: i64) -> f64 {
  // expected-error @+1 {{result 0 of @wrong_type: expected f64, found i64}}
  func.return %n : i64
}

// expected-error @+1 {{expected public, private or nested, found "secret"}}
"func.func"() <{sym_name = "visibility", function_type = () -> (), sym_visibility = "secret"}> ({}) : () -> ()

func.func @wrong_count() -> f64 {
  // expected-error @+1 {{@wrong_count: expected 1 result, found 0}}
  func.return
}

// -----

!a = !fn.var<a>
!b = !fn.var<b>
adt.data @List<a> { Nil, Cons(!a, !adt.data<@List, !a>) }
func.func private @choose(!a, !a) -> !a
func.func private @push(!a, !adt.data<@List, !a>)
func.func private @swap(!a, !b) -> tuple<!b, !a>
func.func private @empty() -> !adt.data<@List, !a>
func.func private @only_tangent(!ad.tangent<!a>)

func.func @inference(%x: f64, %n: i64, %rigid: !a, %other: !b) {
  %same_names = fn.call @swap(%other, %rigid) : (!b, !a) -> tuple<!a, !b>
  %from_result = fn.call @empty() : () -> !adt.data<@List, f64>
  // expected-error @+1 {{argument 1 of @choose: expected f64, found i64}}
  %conflict = fn.call @choose(%x, %n) : (f64, i64) -> f64
  // expected-error @+1 {{result 0 of @choose: expected f64, found i64}}
  %result = fn.call @choose(%x, %x) : (f64, f64) -> i64
  // expected-error @+1 {{argument 1 of @choose: expected !fn.var<a>, found f64}}
  %is_rigid = fn.call @choose(%rigid, %x) : (!a, f64) -> !a
  // expected-error @+1 {{!fn.var<b> = !adt.data<@List, !fn.var<b>> would be an infinite type}}
  fn.call @push(%other, %other) : (!b, !b) -> ()
  // expected-error @+1 {{cannot infer type argument 'a' of @only_tangent}}
  fn.call @only_tangent(%x) : (f64) -> ()
  // expected-error @+1 {{@choose is generic: use fn.call}}
  %upstream = func.call @choose(%x, %x) : (f64, f64) -> f64
  func.return
}

// -----

adt.data @Option { None, Some(f64) }
func.func private @square(f64) -> f64

func.func @closures(%f: !fn.closure<(f64) -> f64>, %n: i64) {
  // expected-error @+1 {{argument 0 of !fn.closure<(f64) -> f64>: expected f64, found i64}}
  %applied = fn.apply %f(%n) : (i64) -> f64
  // expected-error @+1 {{argument 0 of @square: expected f64, found i64}}
  %function = fn.ref @square : !fn.closure<(i64) -> f64>
  // expected-error @+1 {{did you mean 'Some'?}}
  %constructor = fn.ref Sone : !fn.closure<(f64) -> !adt.data<@Option>>
  // expected-error @+1 {{a constructor gives one result, found 0}}
  %nothing = fn.ref Some : !fn.closure<(f64) -> ()>
  %lambda = fn.lambda () -> f64 {
    // expected-error @+1 {{result 0 of the lambda: expected f64, found i64}}
    fn.yield %n : i64
  }
  func.return
}

// -----

!Point = !agg.struct<@Point>
!Slope = !ad.derivative<f64, !Point>
agg.struct @Point { x: f64, id: i64 }
func.func private @step(!ad.tangent<!Point>)

func.func @spellings(%slope: !Slope) {
  fn.call @step(%slope) : (!Slope) -> ()
  // expected-error @+1 {{the two are equal, so ad.cast converts between them}}
  func.call @step(%slope) : (!Slope) -> ()
  // expected-error @+1 {{has no field 'id'}}
  %dropped = agg.get %slope["id"] : !Slope -> i64
  func.return
}
