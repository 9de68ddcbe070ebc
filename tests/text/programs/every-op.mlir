// Every op, type and pattern of the agg, adt, fn and ad dialects.

!a = !fn.var<a>
!Point = !agg.struct<@shapes::@Point>
!Slope = !ad.tangent<!Point>
!List = !adt.data<@List, f64>
!Curve = !fn.closure<(f64) -> f64>

fn.import "prelude"

builtin.module @shapes {
  agg.struct @Point { x: f64, nodiff "the mass": f64, nodiff: i64 } attributes {note = "kept"}
}
adt.data @List<a> { Nil, Cons(head: !a, !adt.data<@List, !a>), "if"(nodiff i1) }
ad.declare !ad.derivative<f64, !Point>
ad.rule @square { jvp = @square_jvp, vjp = @square_vjp }

func.func private @square(f64) -> f64
func.func private @square_jvp(f64, f64) -> (f64, f64)
func.func private @square_vjp(f64, f64) -> f64

func.func @identity(%x: !a) -> !a {
  func.return %x : !a
}

func.func @data(%p: !Point, %x: f64, %xs: !List) -> f64 {
  %text = agg.string "quote \" slash \\ line \n zoë"
  %twice = agg.concat(%text, %text) : (!agg.string, !agg.string) -> !agg.string
  %codes = agg.code_points(%text) : (!agg.string) -> tensor<?xi32>
  %copied = fn.vmap (%code: i32 in %codes: tensor<?xi32>) -> tensor<?xi32> {
    fn.yield %code : i32
  }
  %mass = agg.get %p["the mass"] {note = 1 : i64} : !Point -> f64
  %q = agg.with %p["x"] = %x : !Point, f64
  %pair = agg.make(%q, %text) : (!Point, !agg.string) -> tuple<!Point, !agg.string>
  %first = agg.get %pair[0] : tuple<!Point, !agg.string> -> !Point
  %single = agg.make(%x) : (f64) -> tuple<f64>
  %ys = adt.make Cons(%x, %xs) : (f64, !List) -> !List
  %r = adt.match partial %xs, %pair, %single : !List, tuple<!Point, !agg.string>, tuple<f64> -> f64 {
    case Cons(%y: f64, Nil) | Cons(_, Cons(%y: f64, _)), ({nodiff: -3}, "é" | ""), _ if {
      %less = arith.cmpf olt, %y, %x : f64
      adt.yield %less : i1
    } { adt.yield %y : f64 }
    case "if"(true), _, (123456789012.0 | 1.0e-30 as %z: f64,) { adt.yield %z : f64 }
  }
  adt.switch %xs : !List {
    case Cons(%head: f64, %tail: !List) { adt.yield }
    case Nil { adt.yield }
    default { adt.yield }
  }
  func.return %r : f64
}

func.func @functions(%p: !Point, %x: f64) {
  %same = fn.call @identity(%x) : (f64) -> f64
  %scale = fn.lambda (%y_1: f64) -> f64 {
    %product = arith.mulf %x, %y_1 : f64
    fn.yield %product : f64
  }
  %named = fn.ref @square : !Curve
  %cons = fn.ref Cons : !fn.closure<(f64, !List) -> !List>
  %applied = fn.apply %scale(%x) : (f64) -> f64
  %forward = ad.differentiate @square(%x) wrt [0] : (f64) -> f64
  %reverse = ad.gradient %scale(%x) wrt ["y_1"] : (!Curve, f64) -> f64
  %either = ad.jacobian @square(%x) wrt [0] : (f64) -> f64
  %jvp:2 = ad.jvp @square(%x) wrt [0] along(%x) : (f64, f64) -> (f64, f64)
  %trace:3 = ad.trace @square(%x) wrt [0] along(%x) : (f64, f64) -> (f64, f64, tensor<?xi64>)
  %vjp:2 = ad.vjp %named(%x) wrt [0] seed(%x) : (!Curve, f64, f64) -> (f64, f64)
  %zero = ad.zero(%p) : (!Point) -> !Slope
  %cast = ad.cast %zero : !Slope to !ad.derivative<f64, !Point>
  %moved = ad.move(%p, %zero, %x) : (!Point, !Slope, f64) -> !Point
  %stopped = ad.stop_gradient(%x) : (f64) -> f64
  func.return
}
