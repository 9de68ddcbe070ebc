// RUN: tanoak-opt %s -p differentiate --split-input-file --verify-diagnostics

func.func private @measure(f64) -> f64
func.func private @inner(%x: f64) -> f64 {
  // expected-error @below {{'@measure' has no body to differentiate; give it an 'ad.rule'}}
  %y = func.call @measure(%x) : (f64) -> f64
  func.return %y : f64
}
func.func private @outer(%x: f64) -> f64 {
  // expected-note @below {{called from here}}
  %y = func.call @inner(%x) : (f64) -> f64
  func.return %y : f64
}
func.func @external_function(%x: f64) -> f64 {
  // expected-note @below {{the derivative is asked for here}}
  %d = ad.gradient @outer(%x) wrt [0] : (f64) -> f64
  func.return %d : f64
}

// -----

func.func private @measure(f64) -> f64
func.func private @scaled(%x: f64, %k: f64) -> f64 {
  %root = func.call @measure(%k) : (f64) -> f64
  %y = arith.mulf %x, %root : f64
  func.return %y : f64
}
func.func @an_inactive_call_needs_no_rule(%x: f64, %k: f64) -> f64 {
  %d = ad.gradient @scaled(%x, %k) wrt [0] : (f64, f64) -> f64
  func.return %d : f64
}

// -----

func.func private @by_sign_bit(%x: f64) -> f64 {
  %bits = arith.bitcast %x : f64 to i64
  %zero = arith.constant 0 : i64
  %is_negative = arith.cmpi slt, %bits, %zero : i64
  %square = arith.mulf %x, %x : f64
  %y = arith.select %is_negative, %square, %x : f64
  func.return %y : f64
}
func.func @bits_that_are_only_tested_need_no_derivative(%x: f64) -> f64 {
  %d = ad.gradient @by_sign_bit(%x) wrt [0] : (f64) -> f64
  func.return %d : f64
}

// -----

func.func private @through_bits(%x: f64) -> f64 {
  // expected-error @below {{'arith.bitcast' has no derivative}}
  %bits = arith.bitcast %x : f64 to i64
  %y = arith.bitcast %bits : i64 to f64
  func.return %y : f64
}
func.func @bits_are_not_constants(%x: f64) -> f64 {
  // expected-note @below {{the derivative is asked for here}}
  %d = ad.differentiate @through_bits(%x) wrt [0] : (f64) -> f64
  func.return %d : f64
}

// -----

func.func @unbounded_order(%x: f64) -> f64 {
  // expected-error @below {{'@unbounded_order' reaches itself through this derivative}}
  %d = ad.gradient @unbounded_order(%x) wrt [0] : (f64) -> f64
  func.return %d : f64
}

// -----

func.func private @cleared(%m: memref<1xf64>, %x: f64) -> f64 {
  %c0 = arith.constant 0 : index
  %one = arith.constant 1.0 : f64
  memref.store %x, %m[%c0] : memref<1xf64>
  %alias = ad.stop_gradient(%m) : (memref<1xf64>) -> memref<1xf64>
  // expected-error @below {{this writes to differentiated memory through 'stop_gradient'}}
  memref.store %one, %alias[%c0] : memref<1xf64>
  %y = memref.load %m[%c0] : memref<1xf64>
  func.return %y : f64
}
func.func @write_behind_the_derivative(%m: memref<1xf64>, %x: f64) -> f64 {
  // expected-note @below {{the derivative is asked for here}}
  %d = ad.gradient @cleared(%m, %x) wrt [1] : (memref<1xf64>, f64) -> f64
  func.return %d : f64
}
