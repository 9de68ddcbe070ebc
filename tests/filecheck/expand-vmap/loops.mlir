// RUN: tanoak-opt %s -p expand-vmap --split-input-file | filecheck %s

// Numbers need no example to size their stack.
// CHECK-LABEL: @products
// CHECK:         core.check {{.*}} "vmap needs axes of equal length, but operand 0 has {} examples and operand 1 has {}"
// CHECK:         memref.alloc({{.*}}) {core.uninitialized}
// CHECK:         scf.for
// CHECK-NEXT:      %x = tensor.extract %xs
// CHECK-NEXT:      %y = tensor.extract %ys
// CHECK-NEXT:      %z = arith.mulf %x, %y
// CHECK-NEXT:      memref.store %z
// CHECK-NOT:     scf.for
func.func @products(%xs: tensor<?xf64>, %ys: tensor<?xf64>) -> tensor<?xf64> {
  %zs = fn.vmap (%x: f64 in %xs: tensor<?xf64>, %y: f64 in %ys: tensor<?xf64>) -> tensor<?xf64> {
    %z = arith.mulf %x, %y : f64
    fn.yield %z : f64
  }
  func.return %zs : tensor<?xf64>
}

// -----

func.func private @longer(memref<?xf64, strided<[?], offset: ?>>) -> memref<?xf64>

// A column is a view. The first example, which is not peeled, sizes the stack.
// CHECK-LABEL: @columns
// CHECK:         scf.for %[[I:[^ ]*]] =
// CHECK:           %column = memref.reinterpret_cast
// CHECK-NEXT:      %row = func.call @longer(%column)
// CHECK:           arith.cmpi eq, %[[I]]
// CHECK:             memref.alloc({{.*}}) {core.uninitialized}
// CHECK:           core.check {{.*}} unequal shape: result 0
// CHECK:           memref.copy{{.*}}%row
// CHECK:         } {core.mapped}
// CHECK-NOT:     func.call
// CHECK:         core.check {{.*}} no example from which to learn the shape of result 0
func.func @columns(%m: memref<?x?xf64>) -> memref<?x?xf64> {
  %rows = fn.vmap (%column: memref<?xf64, strided<[?], offset: ?>> in %m: memref<?x?xf64> along 1)
      -> memref<?x?xf64> {
    %row = func.call @longer(%column) : (memref<?xf64, strided<[?], offset: ?>>) -> memref<?xf64>
    fn.yield %row : memref<?xf64>
  }
  func.return %rows : memref<?x?xf64>
}
