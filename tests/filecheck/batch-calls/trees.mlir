// RUN: tanoak-opt %s -p batch-calls,simplify | filecheck %s
// RUN: tanoak-opt %s -p batch-calls -o %t.mlir
// RUN: tanoak-run %t.mlir --entry example --backend interpreter | filecheck %s --check-prefix VALUE
// RUN: tanoak-run %t.mlir --entry example | filecheck %s --check-prefix VALUE

!Tree = !adt.data<@Tree>
!Matrix = tensor<?x?xf64>
!Vector = tensor<?xf64>
adt.data @Tree { Leaf(!Vector), Twice(!Tree), Sum(!Tree, !Tree) }

func.func private @apply(%w: !Matrix, %x: !Vector, %onto: !Vector) -> !Vector {
  %y = linalg.matvec ins(%w, %x : !Matrix, !Vector) outs(%onto : !Vector) -> !Vector
  func.return %y : !Vector
}

// The three calls, of both arms, are one call of the next level. Too deep, it is the plain one.
// CHECK-LABEL: func.func private @encode.batch(
// CHECK:         func.call @encode(
// CHECK:         } {core.batching_done}
// CHECK:         func.call @encode.batch(
// CHECK-NOT:     func.call
// CHECK-COUNT-2: core.matmul {{.*}} (%panel
func.func private @encode(%w: !Matrix, %tree: !Tree) -> !Vector {
  %h = adt.match %tree : !Tree -> !Vector {
    case Leaf(%x: !Vector) { adt.yield %x : !Vector }
    case Twice(%only: !Tree) {
      %a = func.call @encode(%w, %only) : (!Matrix, !Tree) -> !Vector
      %y = func.call @apply(%w, %a, %a) : (!Matrix, !Vector, !Vector) -> !Vector
      adt.yield %y : !Vector
    }
    case Sum(%left: !Tree, %right: !Tree) {
      %a = func.call @encode(%w, %left) : (!Matrix, !Tree) -> !Vector
      %b = func.call @encode(%w, %right) : (!Matrix, !Tree) -> !Vector
      %y = func.call @apply(%w, %a, %b) : (!Matrix, !Vector, !Vector) -> !Vector
      adt.yield %y : !Vector
    }
  }
  func.return %h : !Vector
}

// With all ones, a product multiplies by 64: Twice gives 65, and the root 64 * 65 + 65.
// VALUE: 4225.0
func.func @example() -> f64 {
  %c0 = arith.constant 0 : index
  %n = arith.constant 64 : index
  %one = arith.constant 1.0 : f64
  %w = tensor.splat %one[%n, %n] : !Matrix
  %x = tensor.splat %one[%n] : !Vector
  %leaf = adt.make Leaf(%x) : (!Vector) -> !Tree
  %twice = adt.make Twice(%leaf) : (!Tree) -> !Tree
  %pair = adt.make Sum(%leaf, %leaf) : (!Tree, !Tree) -> !Tree
  %root = adt.make Sum(%twice, %pair) : (!Tree, !Tree) -> !Tree
  %h = func.call @encode(%w, %root) : (!Matrix, !Tree) -> !Vector
  %first = tensor.extract %h[%c0] : !Vector
  func.return %first : f64
}
