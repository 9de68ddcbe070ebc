// Derivatives in generic code, and of values that hold closures.

!a = !fn.var<a>
!Curve = !fn.closure<(f64) -> f64>
!Layer = !agg.struct<@Layer>
!Layers = tensor<2x!Layer>
!Body = !agg.struct<@Body, f32>
!State = !agg.struct<@Momentum, !Body>

agg.struct @Layer { weight: f64, act: !Curve }
agg.struct @Body<a> { id: i64, speed: !a }
agg.struct @Momentum<a> { position: !a, velocity: !ad.tangent<!a> }

func.func @descend(%loss: !fn.closure<(!a) -> f64>, %x: !a, %rate: f64) -> !a {
  %slope = ad.gradient %loss(%x) wrt [0] : (!fn.closure<(!a) -> f64>, !a) -> !ad.derivative<f64, !a>
  %r = ad.move(%x, %slope, %rate) : (!a, !ad.derivative<f64, !a>, f64) -> !a
  func.return %r : !a
}

func.func @speed_of(%body: !agg.struct<@Body, !a>, %d: !ad.tangent<!agg.struct<@Body, !a>>) -> !ad.tangent<!a> {
  %r = agg.get %d["speed"] : !ad.tangent<!agg.struct<@Body, !a>> -> !ad.tangent<!a>
  func.return %r : !ad.tangent<!a>
}

func.func @coast(%s: !agg.struct<@Momentum, !a>) -> !a {
  %one = arith.constant 1.0 : f64
  %x = agg.get %s["position"] : !agg.struct<@Momentum, !a> -> !a
  %v = agg.get %s["velocity"] : !agg.struct<@Momentum, !a> -> !ad.tangent<!a>
  %r = ad.move(%x, %v, %one) : (!a, !ad.tangent<!a>, f64) -> !a
  func.return %r : !a
}

func.func @advance(%s: !State) -> (!Body, f32) {
  %body = fn.call @coast(%s) : (!State) -> !Body
  %v = agg.get %s["velocity"] : !State -> !ad.tangent<!Body>
  %speed = fn.call @speed_of(%body, %v) : (!Body, !ad.tangent<!Body>) -> f32
  func.return %body, %speed : !Body, f32
}

func.func @apply(%layer: !Layer, %x: f64) -> f64 {
  %w = agg.get %layer["weight"] : !Layer -> f64
  %act = agg.get %layer["act"] : !Layer -> !Curve
  %wx = arith.mulf %w, %x : f64
  %r = fn.apply %act(%wx) : (f64) -> f64
  func.return %r : f64
}

// The layers compute k (w (k (w x))). A step by w at rate 1 gives w' = w + k^2 w x in both layers,
// and this returns the first layer at x: k w' x.
func.func @trained(%w: f64, %k: f64, %x: f64) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %one = arith.constant 1.0 : f64
  %act = fn.lambda (%z: f64) -> f64 {
    %kz = arith.mulf %k, %z : f64
    fn.yield %kz : f64
  }
  %layer = agg.make(%w, %act) : (f64, !Curve) -> !Layer
  %layers = tensor.from_elements %layer, %layer : !Layers
  %loss = fn.lambda (%net: !Layers) -> f64 {
    %first = tensor.extract %net[%c0] : !Layers
    %second = tensor.extract %net[%c1] : !Layers
    %h = func.call @apply(%first, %x) : (!Layer, f64) -> f64
    %y = func.call @apply(%second, %h) : (!Layer, f64) -> f64
    fn.yield %y : f64
  }
  %next = fn.call @descend(%loss, %layers, %one) : (!fn.closure<(!Layers) -> f64>, !Layers, f64) -> !Layers
  %first = tensor.extract %next[%c0] : !Layers
  %r = func.call @apply(%first, %x) : (!Layer, f64) -> f64
  func.return %r : f64
}

// A generic rule, which reverses the gradient.
ad.rule @flip { vjp = @flip_vjp }

func.func @flip(%x: !a) -> !a {
  %still = ad.zero(%x) : (!a) -> !ad.tangent<!a>
  %one = arith.constant 1.0 : f64
  %copy = ad.move(%x, %still, %one) : (!a, !ad.tangent<!a>, f64) -> !a
  func.return %copy : !a
}

func.func @flip_vjp(%x: !fn.var<t>, %seed: !ad.tangent<!fn.var<t>>) -> !ad.tangent<!fn.var<t>> {
  %minus_one = arith.constant -1.0 : f64
  %zero = ad.zero(%x) : (!fn.var<t>) -> !ad.tangent<!fn.var<t>>
  %r = ad.move(%zero, %seed, %minus_one) : (!ad.tangent<!fn.var<t>>, !ad.tangent<!fn.var<t>>, f64) -> !ad.tangent<!fn.var<t>>
  func.return %r : !ad.tangent<!fn.var<t>>
}

func.func @flipped(%body: !Body, %m: memref<2xf64>) -> (!Body, memref<2xf64>) {
  %r = fn.call @flip(%body) : (!Body) -> !Body
  %n = fn.call @flip(%m) : (memref<2xf64>) -> memref<2xf64>
  func.return %r, %n : !Body, memref<2xf64>
}
