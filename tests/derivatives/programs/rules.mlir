// Each rule differs from its function's true derivative, so a test can tell which was used.

!Point = !agg.struct<@Point>
!DPoint = !ad.tangent<!Point>
!Vector = memref<?xf64>

agg.struct @Point { x: f64, y: f64 }

// The rule says that the slopes are 3 x^2 by p.x and k by p.y.
ad.rule @height { vjp = @height_vjp }

func.func @height(%p: !Point, %n: i64, %k: f64) -> (f64, i64) {
  %x = agg.get %p["x"] : !Point -> f64
  func.return %x, %n : f64, i64
}

func.func @height_vjp(%p: !Point, %n: i64, %k: f64, %seed: tuple<f64>) -> (!DPoint, f64) {
  %s = agg.get %seed[0] : tuple<f64> -> f64
  %x = agg.get %p["x"] : !Point -> f64
  %three = arith.constant 3.0 : f64
  %zero = arith.constant 0.0 : f64
  %square = arith.mulf %x, %x : f64
  %slope = arith.mulf %three, %square : f64
  %dx = arith.mulf %s, %slope : f64
  %dy = arith.mulf %s, %k : f64
  %d = agg.make(%dx, %dy) : (f64, f64) -> !DPoint
  func.return %d, %zero : !DPoint, f64
}

func.func @height_slope(%p: !Point, %k: f64) -> f64 {
  %n = arith.constant 0 : i64
  %d = ad.differentiate @height(%p, %n, %k) wrt ["p.x"] : (!Point, i64, f64) -> tuple<f64>
  %r = agg.get %d[0] : tuple<f64> -> f64
  func.return %r : f64
}

// An external function. The rule says that its slope is 2 x.
func.func private @cbrt(f64) -> f64
ad.rule @cbrt { jvp = @cbrt_jvp }

func.func @cbrt_jvp(%x: f64, %dx: f64) -> (f64, f64) {
  %y = func.call @cbrt(%x) : (f64) -> f64
  %twice = arith.addf %x, %x : f64
  %dy = arith.mulf %twice, %dx : f64
  func.return %y, %dy : f64, f64
}

func.func @root(%x: f64) -> f64 {
  %y = func.call @cbrt(%x) : (f64) -> f64
  func.return %y : f64
}

// A function of memory. The rule says that its slope is m[0] by m[1].
ad.rule @head { jvp = @head_jvp }

func.func @head(%m: !Vector) -> f64 {
  %c0 = arith.constant 0 : index
  %r = memref.load %m[%c0] : !Vector
  func.return %r : f64
}

func.func @head_jvp(%m: !Vector, %dm: tensor<?xf64>) -> (f64, f64) {
  %c1 = arith.constant 1 : index
  %y = func.call @head(%m) : (!Vector) -> f64
  %d = tensor.extract %dm[%c1] : tensor<?xf64>
  %dy = arith.mulf %y, %d : f64
  func.return %y, %dy : f64, f64
}

ad.rule @same { jvp = @same_jvp }

func.func @same(%v: tensor<?xf64>) -> tensor<?xf64> {
  func.return %v : tensor<?xf64>
}

// Its tangent is too short.
func.func @same_jvp(%v: tensor<?xf64>, %dv: tensor<?xf64>) -> (tensor<?xf64>, tensor<?xf64>) {
  %c0 = arith.constant 0 : index
  %empty = tensor.empty(%c0) : tensor<?xf64>
  func.return %v, %empty : tensor<?xf64>, tensor<?xf64>
}
