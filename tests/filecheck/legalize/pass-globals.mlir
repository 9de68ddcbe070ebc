// RUN: tanoak-opt %s -p pass-globals | filecheck %s

memref.global "private" @last : memref<f64> = dense<1.0>
memref.global "private" @table : memref<f64> = dense<2.0>

// The table is only loaded, so it stays a global.
func.func @swap(%x: f64) -> (f64, f64) {
  %last = memref.get_global @last : memref<f64>
  %table = memref.get_global @table : memref<f64>
  %old = memref.load %last[] : memref<f64>
  %two = memref.load %table[] : memref<f64>
  memref.store %x, %last[] : memref<f64>
  func.return %old, %two : f64, f64
}

// CHECK:      builtin.module {
// CHECK-NEXT:   memref.global "private" @table : memref<f64> = dense<2.000000e+00>
// CHECK-NEXT:   func.func private @swap.with_globals(%x: f64, %last: !agg.struct<@Opaque, memref<f64>>) -> (f64, f64) {
// CHECK-NEXT:     %last_1 = agg.get %last[0] : !agg.struct<@Opaque, memref<f64>> -> memref<f64>
// CHECK-NEXT:     %table = memref.get_global @table : memref<f64>
// CHECK-NEXT:     %old = memref.load %last_1[] : memref<f64>
// CHECK-NEXT:     %two = memref.load %table[] : memref<f64>
// CHECK-NEXT:     memref.store %x, %last_1[] : memref<f64>
// CHECK-NEXT:     func.return %old, %two : f64, f64
// CHECK-NEXT:   }
// CHECK-NEXT:   func.func @swap(%x: f64) -> (f64, f64) {
// CHECK-NEXT:     %0 = arith.constant dense<1.000000e+00> : tensor<f64>
// CHECK-NEXT:     %1 = bufferization.to_buffer %0 : tensor<f64> to memref<f64>
// CHECK-NEXT:     %2 = agg.make(%1) : (memref<f64>) -> !agg.struct<@Opaque, memref<f64>>
// CHECK-NEXT:     %3, %4 = func.call @swap.with_globals(%x, %2) : (f64, !agg.struct<@Opaque, memref<f64>>) -> (f64, f64)
// CHECK-NEXT:     func.return %3, %4 : f64, f64
// CHECK-NEXT:   }
// CHECK-NEXT:   agg.struct @Opaque<t> { nodiff _by_identity: !fn.var<t> }
// CHECK-NEXT: }
