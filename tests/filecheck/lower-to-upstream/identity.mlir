// RUN: tanoak-opt %s -p lower-to-upstream | filecheck %s

// CHECK-LABEL: func.func @same(
// CHECK-NEXT:    %[[A:.*]] = llvm.ptrtoint %a : !llvm.ptr to i64
// CHECK-NEXT:    %[[B:.*]] = llvm.ptrtoint %b : !llvm.ptr to i64
// CHECK-NEXT:    %same = arith.cmpi eq, %[[A]], %[[B]] : i64
func.func @same(%a: !core.ref, %b: !core.ref) -> i1 {
  %same = core.same %a, %b : !core.ref
  func.return %same : i1
}
