// Closures wherever they can be kept, and derivatives through their captures.

fn.import "prelude"

!a = !fn.var<a>
!Curve = !fn.closure<(f64) -> f64>
!Curves = !adt.data<@List, !Curve>
!Layer = !agg.struct<@Layer>
!Stream = !adt.data<@Stream>
!Knot = !adt.data<@Knot>
!Lazy = !agg.struct<@Lazy, !Curve>

agg.struct @Layer { weight: f64, activation: !Curve }
agg.struct @Lazy<a> { force: !fn.closure<() -> !a> }
adt.data @Stream { More(f64, !fn.closure<() -> !Stream>) }
adt.data @Knot { Tie(!fn.closure<(!Knot, i64) -> f64>) }

func.func @square(%x: f64) -> f64 {
  %r = arith.mulf %x, %x : f64
  func.return %r : f64
}

func.func @times(%k: f64) -> !Curve {
  %f = fn.lambda (%x: f64) -> f64 {
    %y = arith.mulf %k, %x : f64
    fn.yield %y : f64
  }
  func.return %f : !Curve
}

func.func @compose(%f: !Curve, %g: !Curve) -> !Curve {
  %h = fn.lambda (%x: f64) -> f64 {
    %y = fn.apply %g(%x) : (f64) -> f64
    %z = fn.apply %f(%y) : (f64) -> f64
    fn.yield %z : f64
  }
  func.return %h : !Curve
}

// CASE: --entry chosen --gradient k,x --args '[true, 2, 3]'
// GIVES: [3, 2]
// CASE: --entry chosen --gradient k,x --args '[false, 2, 3]'
// GIVES: [0, 6]
func.func @chosen(%linear: i1, %k: f64, %x: f64) -> f64 {
  %line = func.call @times(%k) : (f64) -> !Curve
  %parabola = fn.ref @square : !Curve
  %f = arith.select %linear, %line, %parabola : !Curve
  %y = fn.apply %f(%x) : (f64) -> f64
  func.return %y : f64
}

// k^n x^2, by a closure that captures closures of its own kind.
// CASE: --entry chained --gradient k,x --args '[2, 3, 3]'
// GIVES: [108, 48]
// CASE: --entry chained --differentiate k --args '[2, 3, 3]'
// GIVES: 108
func.func @chained(%k: f64, %x: f64, %n: index) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %first = fn.ref @square : !Curve
  %line = func.call @times(%k) : (f64) -> !Curve
  %f = scf.for %i = %c0 to %n step %c1 iter_args(%g = %first) -> (!Curve) {
    %next = func.call @compose(%line, %g) : (!Curve, !Curve) -> !Curve
    scf.yield %next : !Curve
  }
  %y = fn.apply %f(%x) : (f64) -> f64
  func.return %y : f64
}

// (k x)^2, through a list of closures.
// CASE: --entry listed --gradient k --args '[2, 3]'
// GIVES: 36
func.func @listed(%k: f64, %x: f64) -> f64 {
  %line = func.call @times(%k) : (f64) -> !Curve
  %parabola = fn.ref @square : !Curve
  %nil = adt.make Nil() : () -> !Curves
  %one = adt.make Cons(%parabola, %nil) : (!Curve, !Curves) -> !Curves
  %two = adt.make Cons(%line, %one) : (!Curve, !Curves) -> !Curves
  %y = func.call @pipe(%two, %x) : (!Curves, f64) -> f64
  func.return %y : f64
}

func.func @pipe(%fs: !Curves, %x: f64) -> f64 {
  %step = fn.lambda (%v: f64, %f: !Curve) -> f64 {
    %next = fn.apply %f(%v) : (f64) -> f64
    fn.yield %next : f64
  }
  %y = fn.call @fold(%step, %fs, %x) : (!fn.closure<(f64, !Curve) -> f64>, !Curves, f64) -> f64
  func.return %y : f64
}

// No closure ever reaches the call in `pipe`.
// CASE: --entry unlisted --gradient x --args '[3]'
// GIVES: 1
func.func @unlisted(%x: f64) -> f64 {
  %nil = adt.make Nil() : () -> !Curves
  %y = func.call @pipe(%nil, %x) : (!Curves, f64) -> f64
  func.return %y : f64
}

// CASE: --entry in_tensor --gradient k,x --args '[2, 3, 0]'
// GIVES: [3, 2]
// CASE: --entry in_tensor --gradient k,x --args '[2, 3, 1]'
// GIVES: [0, 6]
func.func @in_tensor(%k: f64, %x: f64, %i: index) -> f64 {
  %line = func.call @times(%k) : (f64) -> !Curve
  %parabola = fn.ref @square : !Curve
  %table = tensor.from_elements %line, %parabola : tensor<2x!Curve>
  %f = tensor.extract %table[%i] : tensor<2x!Curve>
  %y = fn.apply %f(%x) : (f64) -> f64
  func.return %y : f64
}

func.func @overwrite(%cell: memref<!Curve>, %k: f64) {
  %line = func.call @times(%k) : (f64) -> !Curve
  memref.store %line, %cell[] : memref<!Curve>
  func.return
}

// k x^2: a callee replaces the closure in memory.
// CASE: --entry in_memory --gradient k,x --args '[2, 3]'
// GIVES: [9, 12]
func.func @in_memory(%k: f64, %x: f64) -> f64 {
  %cell = memref.alloc() : memref<!Curve>
  %parabola = fn.ref @square : !Curve
  memref.store %parabola, %cell[] : memref<!Curve>
  %before = memref.load %cell[] : memref<!Curve>
  func.call @overwrite(%cell, %k) : (memref<!Curve>, f64) -> ()
  %after = memref.load %cell[] : memref<!Curve>
  %y = fn.apply %before(%x) : (f64) -> f64
  %z = fn.apply %after(%y) : (f64) -> f64
  func.return %z : f64
}

func.func @activate(%layer: !Layer) -> f64 {
  %w = agg.get %layer["weight"] : !Layer -> f64
  %f = agg.get %layer["activation"] : !Layer -> !Curve
  %y = fn.apply %f(%w) : (f64) -> f64
  func.return %y : f64
}

// Layers with different closures share one tangent type. This is (w + k)^2, by a step of k.
// CASE: --entry stepped --args '[3, 2]'
// GIVES: [25, {"weight": 2}]
// CASE: --entry stepped --differentiate k --args '[3, 2]'
// GIVES: [10, {"weight": 1}]
func.func @stepped(%w: f64, %k: f64) -> (f64, !ad.tangent<!Layer>) {
  %line = func.call @times(%k) : (f64) -> !Curve
  %parabola = fn.ref @square : !Curve
  %first = agg.make(%w, %line) : (f64, !Curve) -> !Layer
  %second = agg.make(%w, %parabola) : (f64, !Curve) -> !Layer
  %slope = ad.gradient @activate(%first) wrt ["layer"] : (!Layer) -> !ad.tangent<!Layer>
  %one = arith.constant 1.0 : f64
  %moved = ad.move(%second, %slope, %one) : (!Layer, !ad.tangent<!Layer>, f64) -> !Layer
  %y = func.call @activate(%moved) : (!Layer) -> f64
  func.return %y, %slope : f64, !ad.tangent<!Layer>
}

func.func @powers_from(%x: f64, %k: f64) -> !Stream {
  %rest = fn.lambda () -> !Stream {
    %next = arith.mulf %x, %k : f64
    %tail = func.call @powers_from(%next, %k) : (f64, f64) -> !Stream
    fn.yield %tail : !Stream
  }
  %stream = adt.make More(%x, %rest) : (f64, !fn.closure<() -> !Stream>) -> !Stream
  func.return %stream : !Stream
}

// k^(n + 1), from an endless stream.
// CASE: --entry streamed --gradient k --args '[2, 3]'
// GIVES: 32
func.func @streamed(%k: f64, %n: index) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %all = func.call @powers_from(%k, %k) : (f64, f64) -> !Stream
  %last = scf.for %i = %c0 to %n step %c1 iter_args(%s = %all) -> (!Stream) {
    %next = adt.match %s : !Stream -> !Stream {
      case More(_, %rest: !fn.closure<() -> !Stream>) {
        %tail = fn.apply %rest() : () -> !Stream
        adt.yield %tail : !Stream
      }
    }
    scf.yield %next : !Stream
  }
  %r = adt.match %last : !Stream -> f64 { case More(%x: f64, _) { adt.yield %x : f64 } }
  func.return %r : f64
}

// k^n, by a lambda that is passed to itself.
// CASE: --entry knotted --gradient k --args '[2, 3]'
// GIVES: 12
func.func @knotted(%k: f64, %n: i64) -> f64 {
  %one = arith.constant 1 : i64
  %power = fn.lambda (%self: !Knot, %left: i64) -> f64 {
    %r = adt.match %self, %left : !Knot, i64 -> f64 {
      case _, 0 {
        %unit = arith.constant 1.0 : f64
        adt.yield %unit : f64
      }
      case Tie(%again: !fn.closure<(!Knot, i64) -> f64>), _ {
        %fewer = arith.subi %left, %one : i64
        %rest = fn.apply %again(%self, %fewer) : (!Knot, i64) -> f64
        %product = arith.mulf %k, %rest : f64
        adt.yield %product : f64
      }
    }
    fn.yield %r : f64
  }
  %knot = adt.make Tie(%power) : (!fn.closure<(!Knot, i64) -> f64>) -> !Knot
  %y = fn.apply %power(%knot, %n) : (!Knot, i64) -> f64
  func.return %y : f64
}

// A closure that gives a closure, in a generic struct, across blocks.
// CASE: --entry delayed --gradient k --args '[true, 2, 3]'
// GIVES: 3
// CASE: --entry delayed --args '[false, 2, 3]'
// GIVES: 9
func.func @delayed(%linear: i1, %k: f64, %x: f64) -> f64 {
  %thunk = fn.lambda () -> !Curve {
    %line = func.call @times(%k) : (f64) -> !Curve
    %parabola = fn.ref @square : !Curve
    cf.cond_br %linear, ^done(%line : !Curve), ^done(%parabola : !Curve)
  ^done(%choice: !Curve):
    fn.yield %choice : !Curve
  }
  %lazy = agg.make(%thunk) : (!fn.closure<() -> !Curve>) -> !Lazy
  %force = agg.get %lazy["force"] : !Lazy -> !fn.closure<() -> !Curve>
  %f = fn.apply %force() : () -> !Curve
  %y = fn.apply %f(%x) : (f64) -> f64
  func.return %y : f64
}

func.func @slope_of(%f: !Curve) -> !Curve {
  %slope = fn.lambda (%x: f64) -> f64 {
    %d = ad.gradient %f(%x) wrt [0] : (!Curve, f64) -> f64
    fn.yield %d : f64
  }
  func.return %slope : !Curve
}

// One helper at three levels: the third derivative of x^4.
// CASE: --entry third --args '[2]'
// GIVES: 48
func.func @third(%x: f64) -> f64 {
  %parabola = fn.ref @square : !Curve
  %f = func.call @compose(%parabola, %parabola) : (!Curve, !Curve) -> !Curve
  %f1 = func.call @slope_of(%f) : (!Curve) -> !Curve
  %f2 = func.call @slope_of(%f1) : (!Curve) -> !Curve
  %f3 = func.call @slope_of(%f2) : (!Curve) -> !Curve
  %y = fn.apply %f3(%x) : (f64) -> f64
  func.return %y : f64
}

// A closure in one list with its own derivatives: x^2, then 2 x, then 2.
// CASE: --entry with_slopes --args '[3]'
// GIVES: {"Cons": [9, {"Cons": [6, {"Cons": [2, {"Nil": []}]}]}]}
func.func @with_slopes(%x: f64) -> !adt.data<@List, f64> {
  %f = fn.ref @square : !Curve
  %f1 = func.call @slope_of(%f) : (!Curve) -> !Curve
  %f2 = func.call @slope_of(%f1) : (!Curve) -> !Curve
  %nil = adt.make Nil() : () -> !Curves
  %one = adt.make Cons(%f2, %nil) : (!Curve, !Curves) -> !Curves
  %two = adt.make Cons(%f1, %one) : (!Curve, !Curves) -> !Curves
  %all = adt.make Cons(%f, %two) : (!Curve, !Curves) -> !Curves
  %at_x = fn.lambda (%g: !Curve) -> f64 {
    %y = fn.apply %g(%x) : (f64) -> f64
    fn.yield %y : f64
  }
  %ys = fn.call @map(%at_x, %all) : (!fn.closure<(!Curve) -> f64>, !Curves) -> !adt.data<@List, f64>
  func.return %ys : !adt.data<@List, f64>
}

// The inner derivative, k v_1, holds k constant; the outer one sees it.
// CASE: --entry by_name --gradient k --args '[2, 3]'
// GIVES: 3
func.func @by_name(%k: f64, %x: f64) -> f64 {
  %f = fn.lambda (%v_1: f64, %v_2: f64) -> f64 {
    %both = arith.mulf %v_1, %v_2 : f64
    %y = arith.mulf %k, %both : f64
    fn.yield %y : f64
  }
  %d = ad.gradient %f(%x, %k) wrt ["v_2"] : (!fn.closure<(f64, f64) -> f64>, f64, f64) -> f64
  func.return %d : f64
}

// A rule for a generic, higher-order function: the slope passes straight through.
ad.rule @through { jvp = @through_jvp }

func.func @through(%f: !fn.closure<(!a) -> !a>, %x: !a) -> !a {
  %y = fn.apply %f(%x) : (!a) -> !a
  func.return %y : !a
}

func.func @through_jvp(%f: !fn.closure<(!a) -> !a>, %x: !a, %dx: !ad.tangent<!a>) -> (!a, !ad.tangent<!a>) {
  %y = fn.call @through(%f, %x) : (!fn.closure<(!a) -> !a>, !a) -> !a
  func.return %y, %dx : !a, !ad.tangent<!a>
}

// CASE: --entry ruled --args '[3]'
// GIVES: 9
// CASE: --entry ruled --gradient x --args '[3]'
// GIVES: 1
func.func @ruled(%x: f64) -> f64 {
  %parabola = fn.ref @square : !Curve
  %y = fn.call @through(%parabola, %x) : (!Curve, f64) -> f64
  func.return %y : f64
}

func.func @descend(%f: !fn.closure<(!a) -> f64>, %x: !a, %rate: f64) -> (!a, !ad.tangent<!a>) {
  %one = arith.constant 1.0 : f64
  %y, %slope = ad.vjp %f(%x) wrt [0] seed(%one) : (!fn.closure<(!a) -> f64>, !a, f64) -> (f64, !ad.tangent<!a>)
  %next = ad.move(%x, %slope, %rate) : (!a, !ad.tangent<!a>, f64) -> !a
  func.return %next, %slope : !a, !ad.tangent<!a>
}

// A generic optimiser, whose tangent the caller spells as a float.
// CASE: --entry descended --args '[3, -0.25]'
// GIVES: [1.5, 6]
func.func @descended(%x: f64, %rate: f64) -> (f64, f64) {
  %parabola = fn.ref @square : !Curve
  %next, %slope = fn.call @descend(%parabola, %x, %rate) : (!Curve, f64, f64) -> (f64, f64)
  func.return %next, %slope : f64, f64
}
