// RUN: tanoak-opt %s -p lower-to-upstream | filecheck %s
// RUN: tanoak-opt %s -p lower-to-upstream | filecheck %s --check-prefix=ONLY

// ONLY-NOT: {{(core|adt|agg|ad|fn)\.[a-z]}}

!Expr = !adt.data<@Expr>
adt.data @Expr { Const(f64), Var, Neg(!Expr) }

// CHECK-LABEL: func.func @eval(%e: !llvm.ptr, %x: f64) -> f64
// CHECK-NEXT:    %tag = func.call @tanoak.tag(%e)
// CHECK-NEXT:    scf.index_switch %tag
// CHECK-NEXT:    case 0
// CHECK-NEXT:      %c = llvm.load %e : !llvm.ptr -> f64
func.func @eval(%e: !Expr, %x: f64) -> f64 {
  %r = adt.match %e : !Expr -> f64 {
    case Const(%c: f64) { adt.yield %c : f64 }
    case Var { adt.yield %x : f64 }
    case Neg(%a: !Expr) {
      %u = func.call @eval(%a, %x) : (!Expr, f64) -> f64
      %v = arith.negf %u : f64
      adt.yield %v : f64
    }
  }
  func.return %r : f64
}

// A returned pointer is the caller's to release. No tape is needed, so none of that is linked.
// CHECK-LABEL: func.func @negate(%e: !llvm.ptr) -> !llvm.ptr
// CHECK:         func.call @tanoak.retain(%e)
// CHECK:         func.call @tanoak.new(
// CHECK:       func.func @tanoak.release(
// ONLY-NOT: @tanoak.push
func.func @negate(%e: !Expr) -> !Expr {
  %r = adt.make Neg(%e) : (!Expr) -> !Expr
  func.return %r : !Expr
}
