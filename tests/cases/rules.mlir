// Rules on functions of closures and memory. None is its function's true derivative.

!Curve = !fn.closure<(f64) -> f64>
!Layer = !agg.struct<@Layer>
!Layers = tensor<1x!Layer>
!DLayers = !ad.tangent<!Layers>
!Cell = memref<f64>

agg.struct @Layer { weight: f64, act: !Curve }

func.func @forward(%layers: !Layers) -> f64 {
  %c0 = arith.constant 0 : index
  %layer = tensor.extract %layers[%c0] : !Layers
  %w = agg.get %layer["weight"] : !Layer -> f64
  %act = agg.get %layer["act"] : !Layer -> !Curve
  %r = fn.apply %act(%w) : (f64) -> f64
  func.return %r : f64
}

ad.rule @ruled { jvp = @ruled_jvp }

func.func @ruled(%layers: !Layers) -> f64 {
  %r = func.call @forward(%layers) : (!Layers) -> f64
  func.return %r : f64
}

func.func @ruled_jvp(%layers: !Layers, %d: !DLayers) -> (f64, f64) {
  %y, %dy = ad.jvp @forward(%layers) wrt [0] along(%d) : (!Layers, !DLayers) -> (f64, f64)
  %twice = arith.addf %dy, %dy : f64
  func.return %y, %twice : f64, f64
}

// CASE: --entry captured --gradient w --args '[2, 3]'
// GIVES: 6
// CASE: --entry captured --gradient k --args '[2, 3]'
// FAILS: rules.mlir:\d+:\d+: error: the rule of '@ruled.* captured
func.func @captured(%w: f64, %k: f64) -> f64 {
  %act = fn.lambda (%x: f64) -> f64 {
    %y = arith.mulf %k, %x : f64
    fn.yield %y : f64
  }
  %layer = agg.make(%w, %act) : (f64, !Curve) -> !Layer
  %layers = tensor.from_elements %layer : !Layers
  %r = func.call @ruled(%layers) : (!Layers) -> f64
  func.return %r : f64
}

// CASE: --entry slope --gradient k --args '[2, 3]'
// GIVES: 2
func.func @slope(%w: f64, %k: f64) -> f64 {
  %r = ad.gradient @captured(%w, %k) wrt ["w"] : (f64, f64) -> f64
  func.return %r : f64
}

ad.rule @view { jvp = @view_jvp }

func.func @view(%m: !Cell) -> !Cell { func.return %m : !Cell }

func.func @view_jvp(%m: !Cell, %d: tensor<f64>) -> (!Cell, tensor<f64>) {
  %twice = arith.addf %d, %d : tensor<f64>
  func.return %m, %twice : !Cell, tensor<f64>
}

// The result is the argument itself, rule or no rule.
// CASE: --entry write_through --args '[2, 5]'
// GIVES: 5
// CASE: --entry write_through --gradient x --args '[2, 5]'
// GIVES: 1
func.func @write_through(%m: !Cell, %x: f64) -> f64 {
  %view = func.call @view(%m) : (!Cell) -> !Cell
  memref.store %x, %view[] : !Cell
  %r = memref.load %m[] : !Cell
  func.return %r : f64
}

// CASE: --entry read_through --differentiate m --args '[3]'
// FAILS: rules.mlir:\d+:\d+: error: .*must not write to or return
func.func @read_through(%m: !Cell) -> f64 {
  %view = func.call @view(%m) : (!Cell) -> !Cell
  %x = memref.load %view[] : !Cell
  %r = arith.mulf %x, %x : f64
  func.return %r : f64
}

ad.rule @square { vjp = @square_vjp }

func.func @square(%m: !Cell) -> f64 {
  %x = memref.load %m[] : !Cell
  %r = arith.mulf %x, %x : f64
  memref.store %r, %m[] : !Cell
  func.return %r : f64
}

func.func @square_vjp(%m: !Cell, %seed: f64) -> tensor<f64> {
  %r = tensor.from_elements %seed : tensor<f64>
  func.return %r : tensor<f64>
}

// A rule has no way to give the derivative of what its function writes.
// CASE: --entry squared --args '[3]'
// GIVES: 9
// CASE: --entry squared --gradient m --args '[3]'
// FAILS: rules.mlir:\d+:\d+: error: .*must not write
// CASE: --entry squared --differentiate m --args '[3]'
// FAILS: rules.mlir:\d+:\d+: error: .*must not write
func.func @squared(%m: !Cell) -> f64 {
  %unused = func.call @square(%m) : (!Cell) -> f64
  %r = memref.load %m[] : !Cell
  func.return %r : f64
}

ad.rule @root { vjp = @root_vjp }

func.func @root(%x: f64) -> f64 {
  %r = math.sqrt %x : f64
  func.return %r : f64
}

func.func @root_vjp(%x: f64, %seed: f64) -> f64 {
  %root = math.sqrt %x : f64
  %r = arith.divf %seed, %root : f64
  func.return %r : f64
}

// The operand that is not chosen contributes nothing, though its rule gives NaN.
// CASE: --entry guarded --gradient x --args '[-1]'
// GIVES: 1
// CASE: --entry guarded --gradient x --args '[4]'
// GIVES: 0.5
// CASE: --entry root --differentiate x --args '[0]'
// GIVES: Infinity
func.func @guarded(%x: f64) -> f64 {
  %zero = arith.constant 0.0 : f64
  %positive = arith.cmpf ogt, %x, %zero : f64
  %root = func.call @root(%x) : (f64) -> f64
  %r = arith.select %positive, %root, %x : f64
  func.return %r : f64
}
