// RUN: tanoak-opt %s --split-input-file -p type-check,monomorphize,monomorphize,type-check | filecheck %s

// One copy per type argument, whichever op asks. Generic functions go, and generic types stay.
// CHECK:      agg.struct @Box<a>
// CHECK-NEXT: func.func private @"same<f64>"(%x: f64) -> f64
// CHECK:      func.func private @"same<Box<f32>>"
// CHECK:      func.func private @"same<f32>"
// CHECK-NOT:  @unused
// CHECK:      func.func @users
// CHECK-NEXT:   func.call @"same<f64>"(%x)
// CHECK-NEXT:   func.call @"same<f64>"(%once)
// CHECK-NEXT:   fn.ref @"same<Box<f32>>"
// CHECK-NEXT:   ad.gradient @"same<f32>"(%y)
!a = !fn.var<a>
!Box = !agg.struct<@Box, f32>

agg.struct @Box<a> { content: !a }
func.func @same(%x: !a) -> !a { func.return %x : !a }
func.func @unused(%x: !a) -> !a { func.return %x : !a }

func.func @users(%x: f64, %y: f32) {
  %once = fn.call @same(%x) : (f64) -> f64
  %twice = fn.call @same(%once) : (f64) -> f64
  %f = fn.ref @same : !fn.closure<(!Box) -> !Box>
  %d = ad.gradient @same(%y) wrt [0] : (f32) -> f32
  func.return
}

// -----

// A variable may occur in the result alone, and the function may be in a nested module.
// CHECK:      func.func private @"lists::empty<i64>"() -> !adt.data<@"lists::List", i64>
// CHECK-NEXT:   adt.make Nil() : () -> !adt.data<@"lists::List", i64>
!Ints = !adt.data<@lists::@List, i64>
!List = !adt.data<@List, !fn.var<a>>

builtin.module @lists {
  adt.data @List<a> { Nil, Cons(!fn.var<a>, !List) }
  func.func @empty() -> !List {
    %nil = adt.make Nil() : () -> !List
    func.return %nil : !List
  }
}

func.func @ints() -> !Ints {
  %nil = fn.call @lists::@empty() : () -> !Ints
  func.return %nil : !Ints
}

// -----

// Inference sees through an equal spelling, and casts keep `func.call` exact.
// CHECK:      func.func private @"first<f64>"
// CHECK:      func.func @spelt
// CHECK-NEXT:   %[[PAIR:.*]] = ad.cast %d : !ad.tangent<tuple<f64, i64, f64>> to tuple<f64, f64>
// CHECK-NEXT:   func.call @"first<f64>"(%[[PAIR]])
!a = !fn.var<a>
!Slope = !ad.tangent<tuple<f64, i64, f64>>

func.func @first(%pair: tuple<!a, !a>) -> !a {
  %x = agg.get %pair[0] : tuple<!a, !a> -> !a
  func.return %x : !a
}

func.func @spelt(%d: !Slope) -> f64 {
  %x = fn.call @first(%d) : (!Slope) -> f64
  func.return %x : f64
}

// -----

// A rule follows its function.
// CHECK: ad.rule @"keep<f32>" { jvp = @"keep_jvp<f32>" }
// CHECK: func.func private @"keep_jvp<f32>"(%x: f32, %dx: !ad.tangent<f32>)
!a = !fn.var<a>

ad.rule @keep { jvp = @keep_jvp }
func.func @keep(%x: !a) -> !a { func.return %x : !a }
func.func @keep_jvp(%x: !a, %dx: !ad.tangent<!a>) -> (!a, !ad.tangent<!a>) {
  func.return %x, %dx : !a, !ad.tangent<!a>
}

func.func @kept(%x: f32) -> f32 {
  %y = fn.call @keep(%x) : (f32) -> f32
  func.return %y : f32
}

// -----

// Recursion may change the type arguments, so long as they stop growing.
// CHECK:     func.func private @"shift<f64, i64>"
// CHECK:     func.func private @"shift<i64, tuple<f64>>"
// CHECK:     func.func private @"shift<tuple<f64>, tuple<f64>>"
// CHECK-NOT: func.func private
!a = !fn.var<a>
!b = !fn.var<b>

func.func @shift(%x: !a, %y: !b, %z: tuple<f64>) {
  fn.call @shift(%y, %z, %z) : (!b, tuple<f64>, tuple<f64>) -> ()
  func.return
}

func.func @start(%x: f64, %y: i64, %z: tuple<f64>) {
  fn.call @shift(%x, %y, %z) : (f64, i64, tuple<f64>) -> ()
  func.return
}
