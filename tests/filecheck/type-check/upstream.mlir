// RUN: tanoak-opt %s -p type-check --split-input-file --verify-diagnostics

func.func @extension_that_narrows(%x: f64) -> f32 {
  // expected-error @+1 {{arith.extf: f32 is not wider}}
  %y = arith.extf %x : f64 to f32
  func.return %y : f32
}

// -----

func.func @unknown_predicate(%x: i32) -> i1 {
  // expected-error @+1 {{arith.cmpi has no predicate 99}}
  %p = "arith.cmpi"(%x, %x) <{predicate = 99 : i64}> : (i32, i32) -> i1
  func.return %p : i1
}

// -----

// expected-error @+1 {{must have one stride per dimension}}
func.func private @too_many_strides(memref<2xf64, strided<[1, 1]>>)

// -----

// expected-error @+1 {{the initial value: expected tensor<4xf64>, found tensor<2xf64>}}
"memref.global"() <{sym_name = "t", sym_visibility = "private", type = memref<4xf64>, initial_value = dense<1.0> : tensor<2xf64>}> : () -> ()
