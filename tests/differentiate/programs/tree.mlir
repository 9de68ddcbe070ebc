// A recursive tree with a tensor in it, and the derivative of its derivative.

!Vector = tensor<?xf64>
!Tree = !adt.data<@Tree>
!DTree = !ad.tangent<!Tree>
#each = affine_map<(i) -> (i)>

adt.data @Tree { Leaf(!Vector), Node(gain: f64, left: !Tree, right: !Tree) }

// Node(g, l, r) is tanh(g * l * r), element by element.
func.func @encode(%tree: !Tree) -> !Vector {
  %code = adt.match %tree : !Tree -> !Vector {
    case Leaf(%v: !Vector) { adt.yield %v : !Vector }
    case Node(%gain: f64, %left: !Tree, %right: !Tree) {
      %l = func.call @encode(%left) : (!Tree) -> !Vector
      %r = func.call @encode(%right) : (!Tree) -> !Vector
      %v = linalg.generic {indexing_maps = [#each, #each], iterator_types = ["parallel"]}
          ins(%l : !Vector) outs(%r : !Vector) {
      ^bb0(%a: f64, %b: f64):
        %p = arith.mulf %a, %b : f64
        %q = arith.mulf %p, %gain : f64
        %t = math.tanh %q : f64
        linalg.yield %t : f64
      } -> !Vector
      adt.yield %v : !Vector
    }
  }
  func.return %code : !Vector
}

func.func @score(%tree: !Tree) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %code = func.call @encode(%tree) : (!Tree) -> !Vector
  %a = tensor.extract %code[%c0] : !Vector
  %b = tensor.extract %code[%c1] : !Vector
  %y = arith.mulf %a, %b : f64
  func.return %y : f64
}

// The slope by the root's gain.
func.func @root_slope(%tree: !Tree) -> f64 {
  %d = ad.gradient @score(%tree) wrt [0] : (!Tree) -> !DTree
  %slope = adt.match partial %d : !DTree -> f64 {
    case Node(%gain: f64, _, _) { adt.yield %gain : f64 }
  }
  func.return %slope : f64
}
