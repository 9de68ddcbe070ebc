// A checkpoint changes no derivative, however its results share parts with its arguments.

!V = tensor<?xf64>

func.func private @swap(%a: !V, %b: !V) -> (!V, !V) attributes {ad.checkpoint} {
  func.return %b, %a : !V, !V
}

// b[0] + 10 a[0]
func.func private @mix(%a: !V, %b: !V) -> f64 {
  %c0 = arith.constant 0 : index
  %ten = arith.constant 10.0 : f64
  %first, %second = func.call @swap(%a, %b) : (!V, !V) -> (!V, !V)
  %x = tensor.extract %first[%c0] : !V
  %y = tensor.extract %second[%c0] : !V
  %r = math.fma %y, %ten, %x : f64
  func.return %r : f64
}

// One tensor, with a derivative per occurrence.
// CASE: --entry same_twice --args '[[2]]'
// GIVES: [[10], [1]]
func.func @same_twice(%v: !V) -> (!V, !V) {
  %da, %db = ad.gradient @mix(%v, %v) wrt [0, 1] : (!V, !V) -> (!V, !V)
  func.return %da, %db : !V, !V
}

!Tree = !adt.data<@Tree>

adt.data @Tree { Leaf(f64), Node(!Tree, !Tree) }

func.func private @total(%tree: !Tree) -> f64 {
  %r = adt.match %tree : !Tree -> f64 {
    case Leaf(%x: f64) { adt.yield %x : f64 }
    case Node(%left: !Tree, %right: !Tree) {
      %a = func.call @total(%left) : (!Tree) -> f64
      %b = func.call @total(%right) : (!Tree) -> f64
      %sum = arith.addf %a, %b : f64
      adt.yield %sum : f64
    }
  }
  func.return %r : f64
}

// (n + 1) x. Each chunk of the loop gets the one leaf both alone and inside the tree so far.
// CASE: --entry comb --gradient x --args '[2, 5]'
// GIVES: 6
func.func @comb(%x: f64, %n: index) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %leaf = adt.make Leaf(%x) : (f64) -> !Tree
  %comb = scf.for %i = %c0 to %n step %c1 iter_args(%tree = %leaf) -> (!Tree) {
    %next = adt.make Node(%tree, %leaf) : (!Tree, !Tree) -> !Tree
    scf.yield %next : !Tree
  } {ad.checkpoint}
  %r = func.call @total(%comb) : (!Tree) -> f64
  func.return %r : f64
}
