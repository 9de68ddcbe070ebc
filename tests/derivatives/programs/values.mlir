// Functions of immutable values, with results of many shapes.

!Point = !agg.struct<@Point>
!Body = !agg.struct<@Body>
!Mixed = !agg.struct<@Mixed>
!Floats = !adt.data<@List, f64>
!Shape = !adt.data<@Shape>
!Chain = !adt.data<@Chain>

agg.struct @Point { x: f64, y: f64 }
agg.struct @Body { id: i64, at: !Point, nodiff mass: f64, weights: tensor<?xf64> }
agg.struct @Mixed { narrow: f32, wide: f64 }
adt.data @List<a> { Nil, Cons(!fn.var<a>, !adt.data<@List, !fn.var<a>>) }
adt.data @Shape { Dot, Circle(label: i64, radius: f64), Box(!Point) }
// Recursive only through a `nodiff` field, so it is boxed and its tangent is not.
adt.data @Chain { End, Link(weight: f64, nodiff next: !Chain) }

func.func @sum(%v: tensor<?xf64>) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f64
  %n = tensor.dim %v, %c0 : tensor<?xf64>
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%s = %zero) -> (f64) {
    %x = tensor.extract %v[%i] : tensor<?xf64>
    %sin = math.sin %x : f64
    %t = arith.addf %s, %sin : f64
    scf.yield %t : f64
  }
  func.return %r : f64
}

func.func @push(%body: !Body, %k: f64) -> (!Point, i64, f64) {
  %id = agg.get %body["id"] : !Body -> i64
  %at = agg.get %body["at"] : !Body -> !Point
  %mass = agg.get %body["mass"] : !Body -> f64
  %weights = agg.get %body["weights"] : !Body -> tensor<?xf64>
  %x = agg.get %at["x"] : !Point -> f64
  %y = agg.get %at["y"] : !Point -> f64
  %s = func.call @sum(%weights) : (tensor<?xf64>) -> f64
  %xs = arith.mulf %x, %s : f64
  %yk = arith.mulf %y, %k : f64
  %xy = arith.mulf %xs, %yk : f64
  %m = arith.mulf %xy, %mass : f64
  %p = agg.make(%xs, %yk) : (f64, f64) -> !Point
  func.return %p, %id, %m : !Point, i64, f64
}

func.func @swap(%p: !Point) -> !Point {
  %x = agg.get %p["x"] : !Point -> f64
  %y = agg.get %p["y"] : !Point -> f64
  %xy = arith.mulf %x, %y : f64
  %r = agg.make(%y, %xy) : (f64, f64) -> !Point
  func.return %r : !Point
}

func.func @suffix_products(%xs: !Floats, %k: f64) -> !Floats {
  %r = adt.match %xs : !Floats -> !Floats {
    case Nil { adt.yield %xs : !Floats }
    case Cons(%x: f64, %rest: !Floats) {
      %kx = arith.mulf %k, %x : f64
      %tail = func.call @suffix_products(%rest, %kx) : (!Floats, f64) -> !Floats
      %cons = adt.make Cons(%kx, %tail) : (f64, !Floats) -> !Floats
      adt.yield %cons : !Floats
    }
  }
  func.return %r : !Floats
}

func.func @outer(%u: tensor<?xf64>, %path: tensor<?x!Point>) -> tensor<?x?xf64> {
  %c0 = arith.constant 0 : index
  %m = tensor.dim %u, %c0 : tensor<?xf64>
  %n = tensor.dim %path, %c0 : tensor<?x!Point>
  %r = tensor.generate %m, %n {
  ^bb0(%i: index, %j: index):
    %a = tensor.extract %u[%i] : tensor<?xf64>
    %p = tensor.extract %path[%j] : tensor<?x!Point>
    %q = func.call @swap(%p) : (!Point) -> !Point
    %b = agg.get %q["y"] : !Point -> f64
    %ab = arith.mulf %a, %b : f64
    tensor.yield %ab : f64
  } : tensor<?x?xf64>
  func.return %r : tensor<?x?xf64>
}

func.func @determinant(%m: tensor<?x2xf64>) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %a = tensor.extract %m[%c0, %c0] : tensor<?x2xf64>
  %b = tensor.extract %m[%c0, %c1] : tensor<?x2xf64>
  %c = tensor.extract %m[%c1, %c0] : tensor<?x2xf64>
  %d = tensor.extract %m[%c1, %c1] : tensor<?x2xf64>
  %ad = arith.mulf %a, %d : f64
  %bc = arith.mulf %b, %c : f64
  %r = arith.subf %ad, %bc : f64
  func.return %r : f64
}

func.func @enclose(%s: !Shape) -> !Shape {
  %r = adt.match %s : !Shape -> !Shape {
    case Dot { adt.yield %s : !Shape }
    case Circle(_, %radius: f64) {
      %square = arith.mulf %radius, %radius : f64
      %p = agg.make(%radius, %square) : (f64, f64) -> !Point
      %box = adt.make Box(%p) : (!Point) -> !Shape
      adt.yield %box : !Shape
    }
    case Box(%p: !Point) {
      %q = func.call @swap(%p) : (!Point) -> !Point
      %radius = agg.get %q["y"] : !Point -> f64
      %label = arith.constant 7 : i64
      %circle = adt.make Circle(%label, %radius) : (i64, f64) -> !Shape
      adt.yield %circle : !Shape
    }
  }
  func.return %r : !Shape
}

func.func @extend(%c: !Chain) -> !Chain {
  %r = adt.match %c : !Chain -> !Chain {
    case End { adt.yield %c : !Chain }
    case Link(%w: f64, _) {
      %square = arith.mulf %w, %w : f64
      %link = adt.make Link(%square, %c) : (f64, !Chain) -> !Chain
      adt.yield %link : !Chain
    }
  }
  func.return %r : !Chain
}

func.func @mix(%m: !Mixed) -> !Mixed {
  %narrow = agg.get %m["narrow"] : !Mixed -> f32
  %wide = agg.get %m["wide"] : !Mixed -> f64
  %widened = arith.extf %narrow : f32 to f64
  %product = arith.mulf %widened, %wide : f64
  %square = arith.mulf %narrow, %narrow : f32
  %r = agg.make(%square, %product) : (f32, f64) -> !Mixed
  func.return %r : !Mixed
}

// Requests inside functions, for outer derivatives to pass through.

func.func @jacobian(%xs: !Floats, %k: f64) -> !ad.derivative<!Floats, !Floats> {
  %d = ad.gradient @suffix_products(%xs, %k) wrt ["xs"] : (!Floats, f64) -> !ad.derivative<!Floats, !Floats>
  func.return %d : !ad.derivative<!Floats, !Floats>
}

func.func @partials(%m: tensor<?x2xf64>) -> (f64, tensor<2xf64>) {
  %one, %row = ad.differentiate @determinant(%m) wrt ["m[1][0]", "m[1]"] : (tensor<?x2xf64>) -> (f64, tensor<2xf64>)
  func.return %one, %row : f64, tensor<2xf64>
}

func.func @step(%body: !Body, %direction: !ad.tangent<!Body>, %rate: f64) -> !Body {
  %r = ad.move(%body, %direction, %rate) : (!Body, !ad.tangent<!Body>, f64) -> !Body
  func.return %r : !Body
}

func.func @rest(%body: !Body) -> !ad.tangent<!Body> {
  %r = ad.zero(%body) : (!Body) -> !ad.tangent<!Body>
  func.return %r : !ad.tangent<!Body>
}
