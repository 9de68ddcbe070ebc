// Each function of the prelude, on the list [x, 2x, ..., nx] or a rose tree made from it.
fn.import "prelude"

!L = !adt.data<@List, f64>
!Rose = !adt.data<@RoseTree, f64>
!Forest = !adt.data<@List, !Rose>
!Pair = tuple<f64, f64>
!Binary = !fn.closure<(f64, f64) -> f64>
!Unary = !fn.closure<(f64) -> f64>
!Scanner = !fn.closure<(f64, f64) -> !Pair>
!Next = !adt.data<@Option, tuple<i64, f64>>
!Unfolder = !fn.closure<(i64) -> !Next>

func.func private @multiples(%x: f64, %n: i64) -> !L {
  %step = fn.lambda (%k: i64) -> !Next {
    %next = adt.match %k : i64 -> !Next {
      case 0 {
        %none = adt.make None() : () -> !Next
        adt.yield %none : !Next
      }
      case _ {
        %one = arith.constant 1 : i64
        %less = arith.subi %k, %one : i64
        %factor = arith.sitofp %k : i64 to f64
        %y = arith.mulf %factor, %x : f64
        %pair = agg.make(%less, %y) : (i64, f64) -> tuple<i64, f64>
        %some = adt.make Some(%pair) : (tuple<i64, f64>) -> !Next
        adt.yield %some : !Next
      }
    }
    fn.yield %next : !Next
  }
  %xs = fn.call @unfoldl(%step, %n) : (!Unfolder, i64) -> !L
  func.return %xs : !L
}

func.func private @minus(%a: f64, %b: f64) -> f64 {
  %d = arith.subf %a, %b : f64
  func.return %d : f64
}

func.func @folds(%x: f64, %n: i64) -> (f64, f64, f64, f64, f64) {
  %xs = func.call @multiples(%x, %n) : (f64, i64) -> !L
  %minus = fn.ref @minus : !Binary
  %flipped = fn.call @flip(%minus) : (!Binary) -> !Binary
  %a = fn.call @foldl(%minus, %x, %xs) : (!Binary, f64, !L) -> f64
  %b = fn.call @foldr(%minus, %x, %xs) : (!Binary, f64, !L) -> f64
  %c = fn.call @foldr1(%minus, %xs) : (!Binary, !L) -> f64
  %d = fn.call @foldl(%flipped, %x, %xs) : (!Binary, f64, !L) -> f64
  %e = fn.call @sum(%xs) : (!L) -> f64
  func.return %a, %b, %c, %d, %e : f64, f64, f64, f64, f64
}

// With ys = the tail of xs, then xs reversed, less what is not above x: the first of ys, its last,
// and its sum once that last is x.
func.func @edits(%x: f64, %n: i64) -> (f64, f64, f64) {
  %xs = func.call @multiples(%x, %n) : (f64, i64) -> !L
  %tail = fn.call @tl(%xs) : (!L) -> !L
  %reversed = fn.call @rev(%xs) : (!L) -> !L
  %both = fn.call @concat(%tail, %reversed) : (!L, !L) -> !L
  %is_above = fn.lambda (%y: f64) -> i1 {
    %above = arith.cmpf ogt, %y, %x : f64
    fn.yield %above : i1
  }
  %ys = fn.call @filter(%is_above, %both) : (!fn.closure<(f64) -> i1>, !L) -> !L
  %one = arith.constant 1 : i64
  %count = fn.call @length(%ys) : (!L) -> i64
  %end = arith.subi %count, %one : i64
  %first = fn.call @hd(%ys) : (!L) -> f64
  %last = fn.call @nth(%ys, %end) : (!L, i64) -> f64
  %zs = fn.call @update(%ys, %end, %x) : (!L, i64, f64) -> !L
  %sum = fn.call @sum(%zs) : (!L) -> f64
  func.return %first, %last, %sum : f64, f64, f64
}

// Running sums from x, each before its element is added: the last state and the first output.
func.func @scans(%x: f64, %n: i64) -> (f64, f64, f64, f64) {
  %xs = func.call @multiples(%x, %n) : (f64, i64) -> !L
  %add = fn.lambda (%state: f64, %y: f64) -> !Pair {
    %next = arith.addf %state, %y : f64
    %pair = agg.make(%next, %state) : (f64, f64) -> !Pair
    fn.yield %pair : !Pair
  }
  %left = fn.call @map_accuml(%add, %x, %xs) : (!Scanner, f64, !L) -> tuple<f64, !L>
  %right = fn.call @map_accumr(%add, %x, %xs) : (!Scanner, f64, !L) -> tuple<f64, !L>
  %r:4 = adt.match partial %left, %right : tuple<f64, !L>, tuple<f64, !L> -> (f64, f64, f64, f64) {
    case (%a: f64, Cons(%b: f64, _)), (%c: f64, Cons(%d: f64, _)) {
      adt.yield %a, %b, %c, %d : f64, f64, f64, f64
    }
  }
  func.return %r#0, %r#1, %r#2, %r#3 : f64, f64, f64, f64
}

// A root x with a leaf per element. Each label y becomes -(y + x); then all are taken from x.
func.func @trees(%x: f64, %n: i64) -> (f64, f64, f64) {
  %xs = func.call @multiples(%x, %n) : (f64, i64) -> !L
  %leaf = fn.lambda (%y: f64) -> !Rose {
    %nil = adt.make Nil() : () -> !Forest
    %node = adt.make MakeRoseTree(%y, %nil) : (f64, !Forest) -> !Rose
    fn.yield %node : !Rose
  }
  %leaves = fn.call @map(%leaf, %xs) : (!fn.closure<(f64) -> !Rose>, !L) -> !Forest
  %tree = adt.make MakeRoseTree(%x, %leaves) : (f64, !Forest) -> !Rose
  %shift = fn.lambda (%y: f64) -> f64 {
    %z = arith.addf %y, %x : f64
    fn.yield %z : f64
  }
  %negate = fn.lambda (%y: f64) -> f64 {
    %z = arith.negf %y : f64
    fn.yield %z : f64
  }
  %both = fn.call @compose(%negate, %shift) : (!Unary, !Unary) -> !Unary
  %mapped = fn.call @tmap(%both, %tree) : (!Unary, !Rose) -> !Rose
  %minus = fn.ref @minus : !Binary
  %folded = fn.call @tfold(%minus, %x, %mapped) : (!Binary, f64, !Rose) -> f64
  %size = fn.call @size(%mapped) : (!Rose) -> i64
  %count = arith.sitofp %size : i64 to f64
  %scaled = arith.mulf %count, %x : f64
  %repeated = fn.call @compose_n(%shift, %n) : (!Unary, i64) -> !Unary
  %same = fn.call @id(%x) : (f64) -> f64
  %shifted = fn.apply %repeated(%same) : (f64) -> f64
  func.return %folded, %scaled, %shifted : f64, f64, f64
}

func.func @total(%x: f64, %n: i64) -> f64 {
  %a:5 = func.call @folds(%x, %n) : (f64, i64) -> (f64, f64, f64, f64, f64)
  %b:3 = func.call @edits(%x, %n) : (f64, i64) -> (f64, f64, f64)
  %c:4 = func.call @scans(%x, %n) : (f64, i64) -> (f64, f64, f64, f64)
  %d:3 = func.call @trees(%x, %n) : (f64, i64) -> (f64, f64, f64)
  %all = tensor.from_elements %a#0, %a#1, %a#2, %a#3, %a#4, %b#0, %b#1, %b#2,
    %c#0, %c#1, %c#2, %c#3, %d#0, %d#1, %d#2 : tensor<15xf64>
  %ones = arith.constant dense<1.0> : tensor<15xf64>
  %zero = arith.constant dense<0.0> : tensor<f64>
  %dot = linalg.dot ins(%all, %ones : tensor<15xf64>, tensor<15xf64>)
    outs(%zero : tensor<f64>) -> tensor<f64>
  %total = tensor.extract %dot[] : tensor<f64>
  func.return %total : f64
}
