// Names reach messages and requests wherever the value came from.

!Curve = !fn.closure<(f64) -> f64>
!Light = !adt.data<@Light>

adt.data @Light { Red, Amber(f64), Green }

// CASE: --entry wait --args '[{"Green": []}]'
// FAILS: no arm matches Green\n
func.func @wait(%light: !Light) -> f64 {
  %r = adt.match partial %light : !Light -> f64 {
    case Red {
      %long = arith.constant 30.0 : f64
      adt.yield %long : f64
    }
  }
  func.return %r : f64
}

func.func @slope_at(%f: !Curve, %at: f64) -> f64 {
  %r = ad.gradient %f(%at) wrt ["x"] : (!Curve, f64) -> f64
  func.return %r : f64
}

func.func @square(%x: f64) -> f64 {
  %r = arith.mulf %x, %x : f64
  func.return %r : f64
}

// CASE: --entry chosen --args '[false, 3]'
// GIVES: 6
func.func @chosen(%linear: i1, %k: f64) -> f64 {
  %line = fn.lambda (%x: f64) -> f64 {
    %y = arith.mulf %k, %x : f64
    fn.yield %y : f64
  }
  %square = fn.ref @square : !Curve
  %f = arith.select %linear, %line, %square : !Curve
  %r = func.call @slope_at(%f, %k) : (!Curve, f64) -> f64
  func.return %r : f64
}

// CASE: --entry misnamed --args '[3]'
// FAILS: names.mlir:\d+:\d+: error: .*there is no parameter 'x'
func.func @misnamed(%at: f64) -> f64 {
  %f = fn.lambda (%y: f64) -> f64 { fn.yield %y : f64 }
  %r = func.call @slope_at(%f, %at) : (!Curve, f64) -> f64
  func.return %r : f64
}
