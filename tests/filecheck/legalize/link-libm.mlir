// RUN: tanoak-opt %s -p link-libm | filecheck %s

func.func private @powf(f32, f32) -> f32
func.func private @exp10(f64) -> f64
// This is not C's signature, so the call stays as it is.
func.func private @sin(f32) -> f32

func.func @f(%x: f32, %y: f64) -> (f32, f64, f32) {
  %power = func.call @powf(%x, %x) : (f32, f32) -> f32
  %ten = func.call @exp10(%y) : (f64) -> f64
  %other = func.call @sin(%x) : (f32) -> f32
  func.return %power, %ten, %other : f32, f64, f32
}

// CHECK:      builtin.module {
// CHECK-NEXT:   func.func private @powf(f32, f32) -> f32
// CHECK-NEXT:   func.func private @exp10(f64) -> f64
// CHECK-NEXT:   func.func private @exp10.jvp(%0: f64, %1: f64) -> (f64, f64) {
// CHECK-NEXT:     %2 = func.call @exp10(%0) : (f64) -> f64
// CHECK-NEXT:     %3 = arith.constant 2.3025850929940459 : f64
// CHECK-NEXT:     %4 = arith.mulf %2, %3 : f64
// CHECK-NEXT:     %5 = core.scale %1, %4 : f64
// CHECK-NEXT:     func.return %2, %5 : f64, f64
// CHECK-NEXT:   }
// CHECK-NEXT:   ad.rule @exp10 { jvp = @exp10.jvp }
// CHECK-NEXT:   func.func private @sin(f32) -> f32
// CHECK-NEXT:   func.func @f(%x: f32, %y: f64) -> (f32, f64, f32) {
// CHECK-NEXT:     %power = math.powf %x, %x : f32
// CHECK-NEXT:     %ten = func.call @exp10(%y) : (f64) -> f64
// CHECK-NEXT:     %other = func.call @sin(%x) : (f32) -> f32
// CHECK-NEXT:     func.return %power, %ten, %other : f32, f64, f32
// CHECK-NEXT:   }
// CHECK-NEXT: }
