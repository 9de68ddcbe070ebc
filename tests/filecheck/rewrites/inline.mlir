// RUN: tanoak-opt %s --inline | filecheck %s
// RUN: tanoak-opt %s --inline | tanoak-run - --entry branches --gradient x --args '[-3]' --backend interpreter | filecheck %s --check-prefix=SLOPE

fn.import "prelude"
!t = !fn.var<t>
!Unary = !fn.closure<(f32) -> f32>

// CHECK-NOT: @"shapes::halve"
builtin.module @shapes {
  func.func private @halve(%x: !t) -> !t {
    %half = arith.constant 0.5 : !t
    %y = arith.mulf %x, %half : !t
    func.return %y : !t
  }
}

// CHECK-LABEL: func.func @composed
// CHECK-NOT:     fn.
// CHECK:         arith.mulf %x, {{.*}} : f32
// CHECK-NOT:     fn.
// CHECK:         arith.mulf {{.*}} : f32
// CHECK-NEXT:    func.return
func.func @composed(%x: f32) -> f32 {
  %halve = fn.ref @shapes::@halve : !Unary
  %quarter = fn.call @compose(%halve, %halve) : (!Unary, !Unary) -> !Unary
  %y = fn.apply %quarter(%x) : (f32) -> f32
  func.return %y : f32
}

func.func private @magnitude(%x: f64) -> f64 {
  %zero = arith.constant 0.0 : f64
  %negative = arith.cmpf olt, %x, %zero : f64
  cf.cond_br %negative, ^flip, ^keep
^flip:
  %y = arith.negf %x : f64
  func.return %y : f64
^keep:
  func.return %x : f64
}

// CHECK-LABEL: func.func @branches
// CHECK-NEXT:    scf.execute_region
// CHECK:           scf.yield %x
// SLOPE: -1.0
func.func @branches(%x: f64) -> f64 {
  %y = func.call @magnitude(%x) : (f64) -> f64
  func.return %y : f64
}

func.func private @ruled(%x: f64) -> f64 { func.return %x : f64 }
func.func private @ruled_vjp(%x: f64, %seed: f64) -> f64 { func.return %x : f64 }
ad.rule @ruled { vjp = @ruled_vjp }
func.func private @saved(%x: f64) -> f64 attributes {ad.checkpoint} { func.return %x : f64 }
func.func private @plain(%x: f64) -> f64 { func.return %x : f64 }

// CHECK:       ad.rule @ruled
// CHECK-LABEL: func.func @kept
// CHECK-NEXT:    func.call @ruled
// CHECK-NEXT:    func.call @saved
// CHECK-NEXT:    func.call @plain
// CHECK-NEXT:    func.call @kept
func.func @kept(%x: f64) -> f64 {
  %a = func.call @ruled(%x) : (f64) -> f64
  %b = func.call @saved(%a) : (f64) -> f64
  %c = func.call @plain(%b) {ad.checkpoint} : (f64) -> f64
  %d = func.call @kept(%c) : (f64) -> f64
  func.return %d : f64
}

// Each round of folding reveals the same call again.
// CHECK-LABEL: func.func @omega
// CHECK:         fn.call @untie
!Knot = !agg.struct<@Knot>
agg.struct @Knot { f: !fn.closure<(!Knot) -> f64> }

func.func private @untie(%knot: !Knot) -> f64 {
  %f = agg.get %knot["f"] : !Knot -> !fn.closure<(!Knot) -> f64>
  %y = fn.apply %f(%knot) : (!Knot) -> f64
  func.return %y : f64
}

func.func @omega() -> f64 {
  %f = fn.ref @untie : !fn.closure<(!Knot) -> f64>
  %knot = agg.make(%f) : (!fn.closure<(!Knot) -> f64>) -> !Knot
  %y = func.call @untie(%knot) : (!Knot) -> f64
  func.return %y : f64
}
