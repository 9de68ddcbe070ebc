// RUN: tanoak-opt %s -p raise-llvm | filecheck %s

llvm.func @second(%p: !llvm.ptr, %pair: !llvm.struct<(i32, f64)>) -> f64 {
  %next = llvm.getelementptr %p[8] : (!llvm.ptr) -> !llvm.ptr, i8
  %x = llvm.load %next : !llvm.ptr -> f64
  %y = llvm.extractvalue %pair[1] : !llvm.struct<(i32, f64)>
  %xy = llvm.fmul %x, %y : f64
  llvm.return %xy : f64
}

// This is an error only for a caller that needs it.
llvm.func @address(%p: !llvm.ptr) -> i64 {
  %n = llvm.ptrtoint %p : !llvm.ptr to i64
  llvm.return %n : i64
}

// CHECK:      builtin.module {
// CHECK-NEXT:   func.func @second(%p: memref<?xf64, strided<[1], offset: ?>>, %pair: tuple<i32, f64>) -> f64 {
// CHECK-NEXT:     %0 = arith.constant 8 : index
// CHECK-NEXT:     %1 = arith.constant 1 : index
// CHECK-NEXT:     %2, %3, %4, %5 = memref.extract_strided_metadata %p : memref<?xf64, strided<[1], offset: ?>> -> memref<f64>, index, index, index
// CHECK-NEXT:     %6 = arith.addi %3, %1 : index
// CHECK-NEXT:     %7 = arith.subi %4, %1 : index
// CHECK-NEXT:     %next = memref.reinterpret_cast %p to offset: [%6], sizes: [%7], strides: [1] : memref<?xf64, strided<[1], offset: ?>> to memref<?xf64, strided<[1], offset: ?>>
// CHECK-NEXT:     %8 = arith.constant 0 : index
// CHECK-NEXT:     %x = memref.load %next[%8] : memref<?xf64, strided<[1], offset: ?>>
// CHECK-NEXT:     %y = agg.get %pair[1] : tuple<i32, f64> -> f64
// CHECK-NEXT:     %xy = arith.mulf %x, %y : f64
// CHECK-NEXT:     func.return %xy : f64
// CHECK-NEXT:   }
// CHECK-NEXT:   func.func @address(%p: memref<?xi8, strided<[1], offset: ?>>) -> i64 {
// CHECK-NEXT:     %n = core.unsupported "'llvm.ptrtoint' is not an operation that Tanoak can compile"(%p) : (memref<?xi8, strided<[1], offset: ?>>) -> i64
// CHECK-NEXT:     func.return %n : i64
// CHECK-NEXT:   }
// CHECK-NEXT: }
