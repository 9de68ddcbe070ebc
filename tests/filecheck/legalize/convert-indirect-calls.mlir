// RUN: tanoak-opt %s -p convert-indirect-calls | filecheck %s

func.func private @same(%x: f64) -> f64 {
  func.return %x : f64
}

func.func private @apply(%f: (f64) -> f64, %x: f64) -> f64 {
  %y = func.call_indirect %f(%x) : (f64) -> f64
  func.return %y : f64
}

func.func @main(%x: f64) -> f64 {
  %same = func.constant @same : (f64) -> f64
  %y = func.call @apply(%same, %x) : ((f64) -> f64, f64) -> f64
  func.return %y : f64
}

// CHECK:      builtin.module {
// CHECK-NEXT:   func.func private @same(%x: f64) -> f64 {
// CHECK-NEXT:     func.return %x : f64
// CHECK-NEXT:   }
// CHECK-NEXT:   func.func private @apply(%f: !fn.closure<(f64) -> f64>, %x: f64) -> f64 {
// CHECK-NEXT:     %y = fn.apply %f(%x) : (f64) -> f64
// CHECK-NEXT:     func.return %y : f64
// CHECK-NEXT:   }
// CHECK-NEXT:   func.func @main(%x: f64) -> f64 {
// CHECK-NEXT:     %same = fn.ref @same : !fn.closure<(f64) -> f64>
// CHECK-NEXT:     %y = func.call @apply(%same, %x) : (!fn.closure<(f64) -> f64>, f64) -> f64
// CHECK-NEXT:     func.return %y : f64
// CHECK-NEXT:   }
// CHECK-NEXT: }
