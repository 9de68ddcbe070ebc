// RUN: tanoak-opt %s --symbol-dce | filecheck %s
// RUN: tanoak-opt %s --symbol-dce | not grep -i dead

fn.import "prelude"

// CHECK: agg.struct @Inner
// CHECK: agg.struct @Outer
// CHECK: agg.struct @Exported
agg.struct @Inner { x: f64 }
agg.struct @Outer { inner: !adt.data<@Option, !agg.struct<@Inner>> }
agg.struct @Exported { x: f64 } attributes {sym_visibility = "public"}
adt.data @Dead { End, Link(!adt.data<@Dead>) }

// CHECK: func.func private @referred
// CHECK: ad.rule @referred
// CHECK: func.func private @referred_vjp
func.func private @referred(%x: f64) -> f64 { func.return %x : f64 }
ad.rule @referred { vjp = @referred_vjp }
func.func private @referred_vjp(%x: f64, %seed: f64) -> f64 { func.return %seed : f64 }

func.func private @dead(%x: f64) -> f64 {
  %y = func.call @dead(%x) : (f64) -> f64
  func.return %y : f64
}
ad.rule @dead { vjp = @dead_vjp }
func.func private @dead_vjp(%x: f64, %seed: f64) -> f64 { func.return %seed : f64 }
memref.global "private" constant @dead_table : memref<f64> = dense<1.0>

// CHECK:      builtin.module @inner
// CHECK-NEXT:   func.func private @helper
builtin.module @inner {
  func.func private @helper(%x: f64) -> f64 { func.return %x : f64 }
  func.func @slope(%o: !agg.struct<@Outer>, %x: f64) -> f64 {
    %f = fn.ref @referred : !fn.closure<(f64) -> f64>
    %y = ad.gradient @helper(%x) wrt [0] : (f64) -> f64
    func.return %y : f64
  }
}

func.func private @helper(%dead: f64) { func.return }
