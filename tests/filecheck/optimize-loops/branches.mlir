// RUN: tanoak-opt %s -p optimize-loops --split-input-file | filecheck %s

// The sine is computed once.
// CHECK-LABEL: @shared_work
// CHECK:         scf.if
// CHECK-NEXT:      math.sin
// CHECK-NOT:     math.sin
// CHECK-NOT:     scf.if
// CHECK:         func.return
func.func @shared_work(%c: i1, %x: f64) -> f64 {
  %a = scf.if %c -> (f64) {
    %sine = math.sin %x : f64
    scf.yield %sine : f64
  } else {
    scf.yield %x : f64
  }
  %square = arith.mulf %a, %a : f64
  %b = scf.if %c -> (f64) {
    %sine = math.sin %x : f64
    %sum = arith.addf %sine, %square : f64
    scf.yield %sum : f64
  } else {
    scf.yield %square : f64
  }
  func.return %b : f64
}

// -----

// These arms have nothing in common, so the square is not copied into them.
// CHECK-LABEL: @nothing_shared
// CHECK:         scf.if
// CHECK:         arith.mulf
// CHECK-NEXT:    scf.if
func.func @nothing_shared(%c: i1, %x: f64) -> f64 {
  %a = scf.if %c -> (f64) {
    %sine = math.sin %x : f64
    scf.yield %sine : f64
  } else {
    scf.yield %x : f64
  }
  %square = arith.mulf %a, %a : f64
  %b = scf.if %c -> (f64) {
    %cosine = math.cos %square : f64
    scf.yield %cosine : f64
  } else {
    scf.yield %square : f64
  }
  func.return %b : f64
}

// -----

// The check between the two is copied into each arm.
// CHECK-LABEL: @across_a_check
// CHECK:         scf.if
// CHECK-NEXT:      math.sin
// CHECK-NOT:       math.sin
// CHECK:           core.check
// CHECK-NOT:       math.sin
// CHECK:         } else {
// CHECK:           core.check
// CHECK-NOT:     scf.if
func.func @across_a_check(%c: i1, %x: f64) -> f64 {
  %a = scf.if %c -> (f64) {
    %sine = math.sin %x : f64
    scf.yield %sine : f64
  } else {
    scf.yield %x : f64
  }
  %is_number = arith.cmpf ord, %a, %a : f64
  core.check %is_number, "ValueError", "not a number"
  %b = scf.if %c -> (f64) {
    %sine = math.sin %x : f64
    %sum = arith.addf %sine, %a : f64
    scf.yield %sum : f64
  } else {
    scf.yield %a : f64
  }
  func.return %b : f64
}
