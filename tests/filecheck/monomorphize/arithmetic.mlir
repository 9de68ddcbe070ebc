// RUN: tanoak-opt %s --split-input-file --verify-diagnostics -p monomorphize | filecheck %s
// RUN: tanoak-opt %s --split-input-file --verify-diagnostics | filecheck %s --check-prefix=TEXT

// CHECK-LABEL: func.func private @"halve<f32>"
// CHECK-NEXT:    arith.constant 5.000000e-01 : f64
// CHECK-NEXT:    %half = arith.truncf {{.*}} : f64 to f32
// CHECK-NEXT:    %y = arith.mulf %x, %half : f32
// CHECK-NEXT:    func.return %y : f32
// TEXT: %half = arith.constant 5.000000e-01 : !fn.var<t>
!t = !fn.var<t>
func.func @halve(%x: !t) -> f32 {
  %half = arith.constant 0.5 : !t
  %y = arith.mulf %x, %half : !t
  %z = arith.truncf %y : !t to f32
  func.return %z : f32
}

func.func @f(%x: f32) -> f32 {
  %y = fn.call @halve(%x) : (f32) -> f32
  func.return %y : f32
}

// -----

!t = !fn.var<t>
func.func @square(%x: !t) -> !t {
  // expected-note @below {{'arith.mulf' is applied to it here}}
  %y = arith.mulf %x, %x : !t
  func.return %y : !t
}

func.func @outer(%x: !fn.var<u>) -> !fn.var<u> {
  %y = fn.call @square(%x) : (!fn.var<u>) -> !fn.var<u>
  func.return %y : !fn.var<u>
}

func.func @f(%n: i64) -> i64 {
  // expected-error @below {{type argument 'u' of @outer: expected a float, found i64}}
  %y = fn.call @outer(%n) : (i64) -> i64
  func.return %y : i64
}

// -----

!t = !fn.var<t>
func.func @wrong(%x: !t) -> f64 {
  %y = arith.addf %x, %x : !t
  // expected-error @below {{result 0 of @wrong: expected f64, found !fn.var<t>}}
  func.return %y : !t
}

// -----

func.func @integers(%x: !fn.var<t>) {
  // expected-error @below {{!fn.var<t>}}
  %y = arith.addi %x, %x : !fn.var<t>
  func.return
}
