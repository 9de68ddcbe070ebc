// RUN: tanoak-opt %s -p differentiate | filecheck %s

// Each op is followed by its tangent. `%k` is inactive, so it gets none.
func.func private @wave(%x: f64, %k: f64) -> f64 {
  %rate = math.exp %k : f64
  %angle = arith.mulf %rate, %x : f64
  %y = math.sin %angle : f64
  func.return %y : f64
}

func.func @slope(%x: f64, %k: f64, %d_x: f64) -> f64 {
  %y, %d_y = ad.jvp @wave(%x, %k) wrt ["x"] along(%d_x) : (f64, f64, f64) -> (f64, f64)
  func.return %d_y : f64
}

// CHECK:      builtin.module {
// CHECK-NEXT:   func.func @slope(%x: f64, %k: f64, %d_x: f64) -> f64 attributes {core.signature = (f64, f64, f64) -> f64} {
// CHECK-NEXT:     %rate = math.exp %k : f64
// CHECK-NEXT:     %angle = arith.mulf %rate, %x : f64
// CHECK-NEXT:     %d_angle = core.scale %d_x, %rate : f64
// CHECK-NEXT:     %0 = math.cos %angle : f64
// CHECK-NEXT:     %d_y = core.scale %d_angle, %0 : f64
// CHECK-NEXT:     func.return %d_y : f64
// CHECK-NEXT:   }
// CHECK-NEXT: }
