// RUN: tanoak-opt %s --split-input-file -p type-check,defunctionalize,defunctionalize,type-check | filecheck %s

// A higher-order function is copied per closure, and calls it directly. Constants are not captured.
// CHECK-NOT:   func.func @call_with
// CHECK-LABEL: func.func private @"call_with[known.scale]"
// CHECK-NEXT:    adt.switch %f
// CHECK-NEXT:      case known.scale(%w: f64)
// CHECK-NEXT:        func.call @known.scale(%x, %w)
// CHECK-LABEL: func.func private @"call_with[sine]"
// CHECK-NEXT:    func.call @sine(%x)
// CHECK-LABEL: func.func @known
// CHECK:         adt.make known.scale(%w)
// CHECK-LABEL: func.func private @known.scale(%v: f64, %w: f64)
// CHECK-NEXT:    arith.constant 2.0
// CHECK:       adt.data @known.scale.closure { known.scale(f64) } attributes {fn.closure}
!Curve = !fn.closure<(f64) -> f64>

func.func private @sine(f64) -> f64

func.func @call_with(%f: !Curve, %x: f64) -> f64 {
  %y = fn.apply %f(%x) : (f64) -> f64
  func.return %y : f64
}

func.func @known(%w: f64, %x: f64) -> f64 {
  %two = arith.constant 2.0 : f64
  %scale = fn.lambda (%v: f64) -> f64 {
    %y = math.fma %w, %v, %two : f64
    fn.yield %y : f64
  }
  %sine = fn.ref @sine : !Curve
  %y = func.call @call_with(%scale, %x) : (!Curve, f64) -> f64
  %z = func.call @call_with(%sine, %y) : (!Curve, f64) -> f64
  func.return %z : f64
}

// -----

// Closures that meet share a data type. Others of the same type, even beside them, stay apart.
// CHECK:       agg.struct @Both<closure.0, closure.1>
// CHECK:       adt.data @"sine|cosine.closure" { sine, cosine }
// CHECK-LABEL: func.func @chosen
// CHECK:         func.call @"sine|cosine.apply"(%x, %f)
// CHECK-NEXT:    func.call @cosine(%y)
// CHECK-LABEL: func.func private @"sine|cosine.apply"
// CHECK-NEXT:    adt.switch
// CHECK-NEXT:      case sine
// CHECK:           case cosine
!Curve = !fn.closure<(f64) -> f64>
!Both = !agg.struct<@Both>

agg.struct @Both { first: !Curve, second: !Curve }
func.func private @sine(f64) -> f64
func.func private @cosine(f64) -> f64

func.func @chosen(%odd: i1, %x: f64) -> f64 {
  %sine = fn.ref @sine : !Curve
  %cosine = fn.ref @cosine : !Curve
  %always = fn.ref @cosine : !Curve
  %either, %certain = scf.if %odd -> (!Curve, !Curve) {
    scf.yield %sine, %always : !Curve, !Curve
  } else {
    scf.yield %cosine, %always : !Curve, !Curve
  }
  %both = agg.make(%either, %certain) : (!Curve, !Curve) -> !Both
  %f = agg.get %both["first"] : !Both -> !Curve
  %g = agg.get %both["second"] : !Both -> !Curve
  %y = fn.apply %f(%x) : (f64) -> f64
  %z = fn.apply %g(%y) : (f64) -> f64
  func.return %z : f64
}

// -----

// An `ad` op takes the closure last, and the lambda's names and attributes survive.
// CHECK-LABEL: func.func @slope
// CHECK:         ad.jvp @slope.f.apply(%x, %f) wrt ["v"] along(%x)
// CHECK:       func.func private @slope.f(%v: f64, %w: f64) -> f64 attributes {ad.checkpoint}
// CHECK:       func.func private @slope.f.apply(%v: f64, %{{.*}}: !adt.data<@slope.f.closure>)
func.func @slope(%w: f64, %x: f64) -> f64 {
  %f = fn.lambda (%v: f64) -> f64 attributes {ad.checkpoint} {
    %y = arith.mulf %w, %v : f64
    fn.yield %y : f64
  }
  %y, %dy = ad.jvp %f(%x) wrt ["v"] along(%x) : (!fn.closure<(f64) -> f64>, f64, f64) -> (f64, f64)
  func.return %dy : f64
}
