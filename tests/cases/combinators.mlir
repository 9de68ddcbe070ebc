// One derivative operator, passed as a value, serves two levels.

!a = !fn.var<a>
!Curve = !fn.closure<(f64) -> f64>
!Operator = !fn.closure<(!Curve) -> !Curve>

func.func @slope_of(%f: !Curve) -> !Curve {
  %slope = fn.lambda (%x: f64) -> f64 {
    %d = ad.gradient %f(%x) wrt [0] : (!Curve, f64) -> f64
    fn.yield %d : f64
  }
  func.return %slope : !Curve
}

func.func @twice(%step: !fn.closure<(!a) -> !a>, %x: !a) -> !a {
  %y = fn.apply %step(%x) : (!a) -> !a
  %z = fn.apply %step(%y) : (!a) -> !a
  func.return %z : !a
}

// The second derivative of k x^3 is 6 k x.
// CASE: --entry curvature --args '[2, 5]'
// GIVES: 60
// CASE: --entry curvature --differentiate k --args '[2, 5]'
// GIVES: 12
func.func @curvature(%at: f64, %k: f64) -> f64 {
  %cubic = fn.lambda (%x: f64) -> f64 {
    %square = arith.mulf %x, %x : f64
    %cube = arith.mulf %square, %x : f64
    %y = arith.mulf %k, %cube : f64
    fn.yield %y : f64
  }
  %operator = fn.ref @slope_of : !Operator
  %second = fn.call @twice(%operator, %cubic) : (!Operator, !Curve) -> !Curve
  %r = fn.apply %second(%at) : (f64) -> f64
  func.return %r : f64
}
