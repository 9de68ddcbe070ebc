// RUN: tanoak-opt %s -p lower-to-core,share-kink-sides | filecheck %s

// The caller's test puts a tie below zero, so `abs` has the slope of `-x` there.
func.func private @tested_size(%x: f64) -> f64 {
  %size = math.absf %x : f64
  func.return %size : f64
}

// CHECK-LABEL: func.func private @tested_size
// CHECK:         %[[MIRRORED:.*]] = arith.negf %x
// CHECK-NEXT:    core.straight_through %size, %[[MIRRORED]]

// Nothing tests `y`.
func.func private @other_size(%y: f64) -> f64 {
  %size = math.absf %y : f64
  func.return %size : f64
}

// CHECK-LABEL: func.func private @other_size
// CHECK-NEXT:    %size = math.absf %y
// CHECK-NEXT:    func.return %size

func.func private @f(%x: f64, %y: f64) -> f64 {
  %zero = arith.constant 0.0 : f64
  %a = func.call @tested_size(%x) : (f64) -> f64
  %b = func.call @other_size(%y) : (f64) -> f64
  %above = arith.cmpf ogt, %x, %zero : f64
  %chosen = arith.select %above, %a, %b : f64
  func.return %chosen : f64
}

func.func @slopes(%x: f64, %y: f64) -> (f64, f64) {
  %dx, %dy = ad.gradient @f(%x, %y) wrt [0, 1] : (f64, f64) -> (f64, f64)
  func.return %dx, %dy : f64, f64
}
