// RUN: tanoak-opt %s -p convert-index-to-arith | filecheck %s

func.func @halve(%n: index) -> (i32, i1) {
  %two = index.constant 2
  %half = index.ceildivu %n, %two
  %narrow = index.castu %half : index to i32
  %is_small = index.cmp ult(%n, %two)
  func.return %narrow, %is_small : i32, i1
}

// CHECK:      builtin.module {
// CHECK-NEXT:   func.func @halve(%n: index) -> (i32, i1) {
// CHECK-NEXT:     %two = arith.constant 2 : index
// CHECK-NEXT:     %half = arith.ceildivui %n, %two : index
// CHECK-NEXT:     %narrow = arith.index_castui %half : index to i32
// CHECK-NEXT:     %is_small = arith.cmpi ult, %n, %two : index
// CHECK-NEXT:     func.return %narrow, %is_small : i32, i1
// CHECK-NEXT:   }
// CHECK-NEXT: }
