// RUN: tanoak-opt %s --split-input-file --verify-diagnostics | filecheck %s

// CHECK-LABEL: @resources_keep_their_names
func.func @resources_keep_their_names() -> (tensor<2xi8>, tensor<9xf32>) {
  // CHECK-NEXT: arith.constant dense_resource<pair> : tensor<2xi8>
  %pair = arith.constant dense_resource<pair> : tensor<2xi8>
  // CHECK-NEXT: arith.constant dense_resource<__elided__> : tensor<9xf32>
  %elided = arith.constant dense_resource<__elided__> : tensor<9xf32>
  func.return %pair, %elided : tensor<2xi8>, tensor<9xf32>
}
// CHECK:      dialect_resources: {
// CHECK-NEXT:   builtin: {
// CHECK-NEXT:     pair: "0x400000000102"
// CHECK-NEXT:   }
{-# dialect_resources: { builtin: { pair: "0x400000000102", unused: "0x01000000FF" } } #-}

// -----

{-# dialect_resources: { builtin: { early: "0x0100000007" } } #-}
// CHECK-LABEL: @resources_may_come_first
// CHECK: early: "0x0100000007"
func.func @resources_may_come_first() -> tensor<1xi8> {
  %c = arith.constant dense_resource<early> : tensor<1xi8>
  func.return %c : tensor<1xi8>
}

// -----

// CHECK:      builtin.module {
// CHECK-NEXT:   func.func @unused_symbols_of_unknown_ops_are_dropped
// CHECK-NEXT:     func.return
// CHECK-NEXT:   }
// CHECK-NEXT: }
module {
  util.global private mutable @state = #util.value<"}"> // )
      : !util.list<(i32) -> i32>
  util.func private @reset() {
    util.global.store @state
  }
  func.func @unused_symbols_of_unknown_ops_are_dropped() { func.return }
  "hal.device"() <{sym_name = "gpu", sym_visibility = "private"}> : () -> () }

// -----

// CHECK-LABEL: @older_spellings
func.func @older_spellings(%x: tensor<4xf32>) -> tensor<2x2xf32> {
  // CHECK-NEXT: arith.maximumf
  %y = arith.maxf %x, %x : tensor<4xf32>
  // CHECK-NEXT: output_shape [2, 2]
  %z = tensor.expand_shape %y [[0, 1]] : tensor<4xf32> into tensor<2x2xf32>
  func.return %z : tensor<2x2xf32>
}

// -----

// expected-error @below {{unknown operation 'util.func', which declares @helper}}
util.func private @helper()
func.func @a_used_symbol_is_not_dropped() {
  func.call @helper() : () -> ()
  func.return
}

// -----

// expected-error @below {{unknown operation 'util.global'}}
util.global public @a_public_symbol_is_not_dropped : i32

// -----

// expected-error @below {{unknown operation 'func.fun'; did you mean 'func.func'?}}
func.fun private @a_misspelling_is_not_dropped()

// -----

func.func @a_resource_of_the_wrong_size() {
  // expected-error @below {{tensor<2xf32> needs 8 bytes, and 'short' has 1}}
  %c = arith.constant dense_resource<short> : tensor<2xf32>
  func.return
}
{-# dialect_resources: { builtin: { short: "0x0400000001" } } #-}

// -----

// expected-error @below {{expected a 32-bit alignment and bytes, in hexadecimal}}
{-# dialect_resources: { builtin: { odd: "0x04000000F" } } #-}

// -----

func.func @an_insertion_needs_a_shared_output(%t: tensor<1xf64>) {
  scf.forall (%i) in (1) {
    // expected-error @below {{expected only insertions into the loop's shared outputs}}
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %t into %t[0] [1] [1] : tensor<1xf64> into tensor<1xf64>
    }
  }
  func.return
}

// -----

func.func @a_tile_needs_a_dimension(%v: tensor<4xf64>, %e: tensor<2x2xf64>) {
  // expected-error @below {{expected a distinct dimension below 1 for each tile}}
  %t = linalg.pack %v inner_dims_pos = [1] inner_tiles = [2] into %e : tensor<4xf64> -> tensor<2x2xf64>
  func.return
}
