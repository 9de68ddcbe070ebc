// RUN: tanoak-opt %s -p optimize-loops --split-input-file | filecheck %s

// CHECK-LABEL: func.func @fibonacci
// CHECK-COUNT-4: func.call @fibonacci
// CHECK-NOT:     func.call
func.func @fibonacci(%x: f64) -> f64 {
  %one = arith.constant 1.0 : f64
  %small = arith.cmpf ole, %x, %one : f64
  %y = scf.if %small -> (f64) {
    scf.yield %x : f64
  } else {
    %less = arith.subf %x, %one : f64
    %least = arith.subf %less, %one : f64
    %a = func.call @fibonacci(%less) : (f64) -> f64
    %b = func.call @fibonacci(%least) : (f64) -> f64
    %sum = arith.addf %a, %b : f64
    scf.yield %sum : f64
  }
  func.return %y : f64
}

// -----

// A chain has one leaf, so it would gain nothing.
// CHECK-LABEL: func.func @factorial
// CHECK:         func.call @factorial
// CHECK-NOT:     func.call
func.func @factorial(%x: f64) -> f64 {
  %one = arith.constant 1.0 : f64
  %small = arith.cmpf ole, %x, %one : f64
  %y = scf.if %small -> (f64) {
    scf.yield %one : f64
  } else {
    %less = arith.subf %x, %one : f64
    %a = func.call @factorial(%less) : (f64) -> f64
    %product = arith.mulf %a, %x : f64
    scf.yield %product : f64
  }
  func.return %y : f64
}
