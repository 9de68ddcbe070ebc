// Arithmetic on float type variables. The expected values are worked out by hand.
fn.import "prelude"

!t = !fn.var<t>
!u = !fn.var<u>
!V = tensor<2x!t>

agg.struct @Complex<t> { re: !t, im: !t }

func.func @norm(%c: !agg.struct<@Complex, !t>) -> !t {
  %re = agg.get %c["re"] : !agg.struct<@Complex, !t> -> !t
  %im = agg.get %c["im"] : !agg.struct<@Complex, !t> -> !t
  %a = arith.mulf %re, %re : !t
  %b = math.fma %im, %im, %a : !t
  %r = math.sqrt %b : !t
  func.return %r : !t
}

// CASE: --entry narrow_norm --gradient c --args '[{"re": 0, "im": 4}]'
// GIVES: {"re": 0, "im": 1}
func.func @narrow_norm(%c: !agg.struct<@Complex, f32>) -> f32 {
  %r = fn.call @norm(%c) : (!agg.struct<@Complex, f32>) -> f32
  func.return %r : f32
}

// A tenth in each width, an infinity, and casts that widen, narrow or do nothing.
func.func @mix(%x: !t, %y: !u, %n: i64) -> (f64, !u, i1) {
  %tenth = arith.constant 0.1 : !t
  %huge = arith.constant 0x7FF0000000000000 : !t
  %count = arith.sitofp %n : i64 to !t
  %sum = arith.addf %x, %count : !t
  %wide = arith.extf %tenth : !t to f64
  %other = arith.truncf %sum : !t to !u
  %product = arith.mulf %other, %y : !u
  %less = arith.cmpf olt, %x, %huge : !t
  func.return %wide, %product, %less : f64, !u, i1
}

// CASE: --entry widths --args '[1, 3]'
// GIVES: [0.10000000149011612, 9.0, 0.1, 5.0, true]
func.func @widths(%x: f32, %y: f64) -> (f64, f64, f64, f32, i1) {
  %n = arith.constant 2 : i64
  %a:3 = fn.call @mix(%x, %y, %n) : (f32, f64, i64) -> (f64, f64, i1)
  %b:3 = fn.call @mix(%y, %x, %n) : (f64, f32, i64) -> (f64, f32, i1)
  func.return %a#0, %a#1, %b#0, %b#1, %b#2 : f64, f64, f64, f32, i1
}

// x . (x * [2, -0.5])
func.func @form(%x: !V) -> !t {
  %weights = arith.constant dense<[2.0, -0.5]> : !V
  %zero = arith.constant dense<0.0> : tensor<!t>
  %scaled = arith.mulf %x, %weights : !V
  %dot = linalg.dot ins(%x, %scaled : !V, !V) outs(%zero : tensor<!t>) -> tensor<!t>
  %y = tensor.extract %dot[] : tensor<!t>
  func.return %y : !t
}

// CASE: --entry narrow_form --gradient x --args '[[1, 4]]'
// GIVES: [4, -4]
func.func @narrow_form(%x: tensor<2xf32>) -> f32 {
  %y = fn.call @form(%x) : (tensor<2xf32>) -> f32
  func.return %y : f32
}

// A float variable is its own tangent, in a rule and in a request.
func.func @rounded(%x: !t) -> !t {
  %y = math.round %x : !t
  func.return %y : !t
}

ad.rule @rounded { jvp = @rounded_jvp }

func.func @rounded_jvp(%x: !u, %dx: !u) -> (!u, !u) {
  %y = fn.call @rounded(%x) : (!u) -> !u
  %square = arith.mulf %x, %x : !u
  %dy = arith.mulf %square, %dx : !u
  func.return %y, %dy : !u, !u
}

func.func @slope(%x: !t) -> !t {
  %slope = ad.gradient @rounded(%x) wrt [0] : (!t) -> !t
  func.return %slope : !t
}

// CASE: --entry curvature --differentiate x --args '[1.5]'
// GIVES: 3.0
func.func @curvature(%x: f64) -> f64 {
  %y = fn.call @slope(%x) : (f64) -> f64
  func.return %y : f64
}

func.func @total(%xs: !adt.data<@List, !t>) -> !t {
  %y = fn.call @sum(%xs) : (!adt.data<@List, !t>) -> !t
  func.return %y : !t
}

func.func @first_slope(%xs: !adt.data<@List, !t>) -> !t {
  %slopes = ad.gradient @total(%xs) wrt [0]
    : (!adt.data<@List, !t>) -> !ad.tangent<!adt.data<@List, !t>>
  %first = adt.match partial %slopes : !ad.tangent<!adt.data<@List, !t>> -> !t {
    case Cons(%x: !t, _) { adt.yield %x : !t }
  }
  func.return %first : !t
}

// CASE: --entry matched --args '[{"Cons": [7, {"Nil": []}]}]'
// GIVES: 1.0
func.func @matched(%xs: !adt.data<@List, f32>) -> f32 {
  %y = fn.call @first_slope(%xs) : (!adt.data<@List, f32>) -> f32
  func.return %y : f32
}
