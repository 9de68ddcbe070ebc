// RUN: tanoak-opt %s --split-input-file --verify-diagnostics -p lower-to-core

func.func @unknown_op(%m: memref<f64>) -> index {
  // expected-error @+1 {{'memref.extract_aligned_pointer_as_index' is not an operation that Tanoak can compile}}
  %p = "memref.extract_aligned_pointer_as_index"(%m) : (memref<f64>) -> index
  func.return %p : index
}

// -----

// expected-error @+1 {{values of type vector<[2]xf64> cannot be compiled}}
func.func @vector(%v: vector<[2]xf64>) {
  func.return
}

// -----

// expected-error @+1 {{@external has no body, so it may take and give only C's numbers, and memrefs of them}}
func.func private @external(tensor<2xf64>)

func.func @caller(%t: tensor<2xf64>) {
  func.call @external(%t) : (tensor<2xf64>) -> ()
  func.return
}

// -----

memref.global constant @counter : memref<i64> = dense<0>

func.func @written_global(%n: i64) {
  // expected-error @+1 {{@counter must have an initial value, and may only be read}}
  %counter = memref.get_global @counter : memref<i64>
  memref.store %n, %counter[] : memref<i64>
  func.return
}

// -----

adt.data @Endless { More(!adt.data<@Endless>) }

func.func @no_default() -> tensor<2x!adt.data<@Endless>> {
  // expected-error @+1 {{has no finite value}}
  %t = tensor.empty() : tensor<2x!adt.data<@Endless>>
  func.return %t : tensor<2x!adt.data<@Endless>>
}

// -----

func.func @other_elements(%t: tensor<2x2xf64>) -> tensor<4xf32> {
  // expected-error @+1 {{'tensor.collapse_shape' cannot change the type of the elements}}
  %r = tensor.collapse_shape %t [[0, 1]] : tensor<2x2xf64> into tensor<4xf32>
  func.return %r : tensor<4xf32>
}
