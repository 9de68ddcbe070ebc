// RUN: tanoak-opt %s -p lower-to-core,optimize-loops | filecheck %s

func.func private @scaled(f64) -> f64 attributes {fn.pure}

// A pure call on numbers is made once, and only if the loop runs.
// CHECK-LABEL: @shared_and_hoisted
// CHECK: scf.if
// CHECK-NEXT: core.scalar_call_out
// CHECK-NOT: core.scalar_call_out
// CHECK: scf.for
// CHECK-NOT: core.scalar_call_out
func.func @shared_and_hoisted(%x: f64, %n: index) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %result = scf.for %i = %c0 to %n step %c1 iter_args(%y = %x) -> f64 {
    %a = func.call @scaled(%x) : (f64) -> f64
    %b = func.call @scaled(%x) : (f64) -> f64
    %product = arith.mulf %y, %a : f64
    %next = arith.addf %product, %b : f64
    scf.yield %next : f64
  }
  func.return %result : f64
}
