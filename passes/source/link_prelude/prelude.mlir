// The declarations that `fn.import "prelude"` offers.
// Each starts at the left margin and has no blank line inside: `link-prelude` relies on it.

!a = !fn.var<a>
!b = !fn.var<b>
!Pair = tuple<!a, !b>
!ListA = !adt.data<@List, !a>
!ListB = !adt.data<@List, !b>
!Pairs = !adt.data<@List, !Pair>
!Binary = !adt.data<@BinTree, !a>
!Rose = !adt.data<@RoseTree, !a>
!Mapper = !fn.closure<(!a) -> !b>
!Folder = !fn.closure<(!b, !a) -> !b>
!Reducer = !fn.closure<(!a, !a) -> !a>
!Step = !fn.closure<(!a) -> !Pair>

adt.data @Option<a> { None, Some(!a) }
adt.data @List<a> { Nil, Cons(!a, !ListA) }
adt.data @BinTree<a> { BinLeaf, BinNode(!Binary, !a, !Binary) }
adt.data @RoseTree<a> { MakeRoseTree(!a, !adt.data<@List, !Rose>) }

// [f(x1), ..., f(xn)], calling f in that order.
func.func private @map(%f: !Mapper, %xs: !ListA) -> !ListB {
  %mapped = adt.match %xs : !ListA -> !ListB {
    case Nil {
      %nil = adt.make Nil() : () -> !ListB
      adt.yield %nil : !ListB
    }
    case Cons(%x: !a, %rest: !ListA) {
      %y = fn.apply %f(%x) : (!a) -> !b
      %ys = fn.call @map(%f, %rest) : (!Mapper, !ListA) -> !ListB
      %cons = adt.make Cons(%y, %ys) : (!b, !ListB) -> !ListB
      adt.yield %cons : !ListB
    }
  }
  func.return %mapped : !ListB
}

// f(... f(f(start, x1), x2) ..., xn)
func.func private @fold(%f: !Folder, %xs: !ListA, %start: !b) -> !b {
  %folded = adt.match %xs : !ListA -> !b {
    case Nil { adt.yield %start : !b }
    case Cons(%x: !a, %rest: !ListA) {
      %next = fn.apply %f(%start, %x) : (!b, !a) -> !b
      %last = fn.call @fold(%f, %rest, %next) : (!Folder, !ListA, !b) -> !b
      adt.yield %last : !b
    }
  }
  func.return %folded : !b
}

// A fold whose result has the elements' type.
func.func private @reduce(%f: !Reducer, %xs: !ListA, %start: !a) -> !a {
  %reduced = fn.call @fold(%f, %xs, %start) : (!Reducer, !ListA, !a) -> !a
  func.return %reduced : !a
}

// [(x1, y1), (x2, y2), ...], as long as the shorter list.
func.func private @zip(%xs: !ListA, %ys: !ListB) -> !Pairs {
  %zipped = adt.match %xs, %ys : !ListA, !ListB -> !Pairs {
    case Cons(%x: !a, %other_xs: !ListA), Cons(%y: !b, %other_ys: !ListB) {
      %pair = agg.make(%x, %y) : (!a, !b) -> !Pair
      %rest = fn.call @zip(%other_xs, %other_ys) : (!ListA, !ListB) -> !Pairs
      %cons = adt.make Cons(%pair, %rest) : (!Pair, !Pairs) -> !Pairs
      adt.yield %cons : !Pairs
    }
    case _, _ {
      %nil = adt.make Nil() : () -> !Pairs
      adt.yield %nil : !Pairs
    }
  }
  func.return %zipped : !Pairs
}

// The outputs of n steps. A step takes a state, and gives the next state and an output.
func.func private @iterate(%n: i64, %f: !Step, %state: !a) -> !ListB {
  %zero = arith.constant 0 : i64
  %done = arith.cmpi sle, %n, %zero : i64
  %outputs = scf.if %done -> (!ListB) {
    %nil = adt.make Nil() : () -> !ListB
    scf.yield %nil : !ListB
  } else {
    %step = fn.apply %f(%state) : (!a) -> !Pair
    %next = agg.get %step[0] : !Pair -> !a
    %output = agg.get %step[1] : !Pair -> !b
    %one = arith.constant 1 : i64
    %left = arith.subi %n, %one : i64
    %rest = fn.call @iterate(%left, %f, %next) : (i64, !Step, !a) -> !ListB
    %cons = adt.make Cons(%output, %rest) : (!b, !ListB) -> !ListB
    scf.yield %cons : !ListB
  }
  func.return %outputs : !ListB
}

func.func private @length(%xs: !ListA) -> i64 {
  %count = fn.lambda (%seen: i64, %x: !a) -> i64 {
    %one = arith.constant 1 : i64
    %next = arith.addi %seen, %one : i64
    fn.yield %next : i64
  }
  %zero = arith.constant 0 : i64
  %n = fn.call @fold(%count, %xs, %zero) : (!fn.closure<(i64, !a) -> i64>, !ListA, i64) -> i64
  func.return %n : i64
}
