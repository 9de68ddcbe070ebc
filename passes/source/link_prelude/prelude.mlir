// The declarations that `fn.import "prelude"` offers.
// Each starts at the left margin and has no blank line inside: `link-prelude` relies on it.

!a = !fn.var<a>
!b = !fn.var<b>
!c = !fn.var<c>
!Pair = tuple<!a, !b>
!ListA = !adt.data<@List, !a>
!ListB = !adt.data<@List, !b>
!Pairs = !adt.data<@List, !Pair>
!Binary = !adt.data<@BinTree, !a>
!Rose = !adt.data<@RoseTree, !a>
!Mapper = !fn.closure<(!a) -> !b>
!Folder = !fn.closure<(!b, !a) -> !b>
!Reducer = !fn.closure<(!a, !a) -> !a>
!RightFolder = !fn.closure<(!a, !b) -> !b>
!Test = !fn.closure<(!a) -> i1>
!Endo = !fn.closure<(!a) -> !a>
!Step = !fn.closure<(!a) -> !Pair>
!MaybePair = !adt.data<@Option, !Pair>
!Unfolder = !fn.closure<(!a) -> !MaybePair>
!Scanner = !fn.closure<(!a, !c) -> !Pair>
!ListC = !adt.data<@List, !c>
!Scanned = tuple<!a, !ListB>
!RoseB = !adt.data<@RoseTree, !b>
!Forest = !adt.data<@List, !Rose>
!ForestB = !adt.data<@List, !RoseB>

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

// `fold`, with the start before the list.
func.func private @foldl(%f: !Folder, %start: !b, %xs: !ListA) -> !b {
  %folded = fn.call @fold(%f, %xs, %start) : (!Folder, !ListA, !b) -> !b
  func.return %folded : !b
}

// f(x1, f(x2, ... f(xn, start) ...))
func.func private @foldr(%f: !RightFolder, %start: !b, %xs: !ListA) -> !b {
  %folded = adt.match %xs : !ListA -> !b {
    case Nil { adt.yield %start : !b }
    case Cons(%x: !a, %rest: !ListA) {
      %right = fn.call @foldr(%f, %start, %rest) : (!RightFolder, !b, !ListA) -> !b
      %whole = fn.apply %f(%x, %right) : (!a, !b) -> !b
      adt.yield %whole : !b
    }
  }
  func.return %folded : !b
}

// `foldr` that starts from the last element.
func.func private @foldr1(%f: !Reducer, %xs: !ListA) -> !a {
  %folded = adt.match partial %xs : !ListA -> !a {
    case Cons(%x: !a, Nil) { adt.yield %x : !a }
    case Cons(%x: !a, %rest: !ListA) {
      %right = fn.call @foldr1(%f, %rest) : (!Reducer, !ListA) -> !a
      %whole = fn.apply %f(%x, %right) : (!a, !a) -> !a
      adt.yield %whole : !a
    }
  }
  func.return %folded : !a
}

func.func private @sum(%xs: !ListA) -> !a {
  %add = fn.lambda (%total: !a, %x: !a) -> !a {
    %next = arith.addf %total, %x : !a
    fn.yield %next : !a
  }
  %zero = arith.constant 0.0 : !a
  %sum = fn.call @fold(%add, %xs, %zero) : (!Reducer, !ListA, !a) -> !a
  func.return %sum : !a
}

func.func private @hd(%xs: !ListA) -> !a {
  %head = adt.match partial %xs : !ListA -> !a {
    case Cons(%x: !a, _) { adt.yield %x : !a }
  }
  func.return %head : !a
}

func.func private @tl(%xs: !ListA) -> !ListA {
  %tail = adt.match partial %xs : !ListA -> !ListA {
    case Cons(_, %rest: !ListA) { adt.yield %rest : !ListA }
  }
  func.return %tail : !ListA
}

// The element at a position, which counts from 0.
func.func private @nth(%xs: !ListA, %n: i64) -> !a {
  %found = adt.match partial %xs, %n : !ListA, i64 -> !a {
    case Cons(%x: !a, _), 0 { adt.yield %x : !a }
    case Cons(_, %rest: !ListA), _ {
      %one = arith.constant 1 : i64
      %left = arith.subi %n, %one : i64
      %x = fn.call @nth(%rest, %left) : (!ListA, i64) -> !a
      adt.yield %x : !a
    }
  }
  func.return %found : !a
}

// The list with another element at a position.
func.func private @update(%xs: !ListA, %n: i64, %new: !a) -> !ListA {
  %head, %tail = adt.match partial %xs, %n : !ListA, i64 -> (!a, !ListA) {
    case Cons(_, %rest: !ListA), 0 { adt.yield %new, %rest : !a, !ListA }
    case Cons(%x: !a, %rest: !ListA), _ {
      %one = arith.constant 1 : i64
      %left = arith.subi %n, %one : i64
      %updated = fn.call @update(%rest, %left, %new) : (!ListA, i64, !a) -> !ListA
      adt.yield %x, %updated : !a, !ListA
    }
  }
  %cons = adt.make Cons(%head, %tail) : (!a, !ListA) -> !ListA
  func.return %cons : !ListA
}

func.func private @concat(%xs: !ListA, %ys: !ListA) -> !ListA {
  %cons = fn.ref Cons : !fn.closure<(!a, !ListA) -> !ListA>
  %both = fn.call @foldr(%cons, %ys, %xs)
    : (!fn.closure<(!a, !ListA) -> !ListA>, !ListA, !ListA) -> !ListA
  func.return %both : !ListA
}

func.func private @rev(%xs: !ListA) -> !ListA {
  %push = fn.lambda (%seen: !ListA, %x: !a) -> !ListA {
    %cons = adt.make Cons(%x, %seen) : (!a, !ListA) -> !ListA
    fn.yield %cons : !ListA
  }
  %nil = adt.make Nil() : () -> !ListA
  %reversed = fn.call @fold(%push, %xs, %nil)
    : (!fn.closure<(!ListA, !a) -> !ListA>, !ListA, !ListA) -> !ListA
  func.return %reversed : !ListA
}

// The elements that pass a test, which is called on each in order.
func.func private @filter(%f: !Test, %xs: !ListA) -> !ListA {
  %kept = adt.match %xs : !ListA -> !ListA {
    case Nil { adt.yield %xs : !ListA }
    case Cons(%x: !a, %rest: !ListA) {
      %passes = fn.apply %f(%x) : (!a) -> i1
      %others = fn.call @filter(%f, %rest) : (!Test, !ListA) -> !ListA
      %all = scf.if %passes -> (!ListA) {
        %cons = adt.make Cons(%x, %others) : (!a, !ListA) -> !ListA
        scf.yield %cons : !ListA
      } else {
        scf.yield %others : !ListA
      }
      adt.yield %all : !ListA
    }
  }
  func.return %kept : !ListA
}

// A scan from the left: the last state, and an output in the place of each element.
// f takes a state and an element, and gives the next state and an output.
func.func private @map_accuml(%f: !Scanner, %state: !a, %xs: !ListC) -> !Scanned {
  %last, %outputs = adt.match %xs : !ListC -> (!a, !ListB) {
    case Nil {
      %nil = adt.make Nil() : () -> !ListB
      adt.yield %state, %nil : !a, !ListB
    }
    case Cons(%x: !c, %rest: !ListC) {
      %step = fn.apply %f(%state, %x) : (!a, !c) -> !Pair
      %next = agg.get %step[0] : !Pair -> !a
      %output = agg.get %step[1] : !Pair -> !b
      %later = fn.call @map_accuml(%f, %next, %rest) : (!Scanner, !a, !ListC) -> !Scanned
      %end = agg.get %later[0] : !Scanned -> !a
      %others = agg.get %later[1] : !Scanned -> !ListB
      %cons = adt.make Cons(%output, %others) : (!b, !ListB) -> !ListB
      adt.yield %end, %cons : !a, !ListB
    }
  }
  %scanned = agg.make(%last, %outputs) : (!a, !ListB) -> !Scanned
  func.return %scanned : !Scanned
}

// The same scan, from the right.
func.func private @map_accumr(%f: !Scanner, %state: !a, %xs: !ListC) -> !Scanned {
  %advance = fn.lambda (%x: !c, %later: !Scanned) -> !Scanned {
    %previous = agg.get %later[0] : !Scanned -> !a
    %others = agg.get %later[1] : !Scanned -> !ListB
    %step = fn.apply %f(%previous, %x) : (!a, !c) -> !Pair
    %next = agg.get %step[0] : !Pair -> !a
    %output = agg.get %step[1] : !Pair -> !b
    %cons = adt.make Cons(%output, %others) : (!b, !ListB) -> !ListB
    %both = agg.make(%next, %cons) : (!a, !ListB) -> !Scanned
    fn.yield %both : !Scanned
  }
  %nil = adt.make Nil() : () -> !ListB
  %start = agg.make(%state, %nil) : (!a, !ListB) -> !Scanned
  %scanned = fn.call @foldr(%advance, %start, %xs)
    : (!fn.closure<(!c, !Scanned) -> !Scanned>, !Scanned, !ListC) -> !Scanned
  func.return %scanned : !Scanned
}

// The outputs of the steps before the first that gives None.
func.func private @unfoldr(%f: !Unfolder, %state: !a) -> !ListB {
  %step = fn.apply %f(%state) : (!a) -> !MaybePair
  %outputs = adt.match %step : !MaybePair -> !ListB {
    case None {
      %nil = adt.make Nil() : () -> !ListB
      adt.yield %nil : !ListB
    }
    case Some((%next: !a, %output: !b)) {
      %rest = fn.call @unfoldr(%f, %next) : (!Unfolder, !a) -> !ListB
      %cons = adt.make Cons(%output, %rest) : (!b, !ListB) -> !ListB
      adt.yield %cons : !ListB
    }
  }
  func.return %outputs : !ListB
}

// The same outputs, the last one first.
func.func private @unfoldl(%f: !Unfolder, %state: !a) -> !ListB {
  %outputs = fn.call @unfoldr(%f, %state) : (!Unfolder, !a) -> !ListB
  %reversed = fn.call @rev(%outputs) : (!ListB) -> !ListB
  func.return %reversed : !ListB
}

func.func private @id(%x: !a) -> !a {
  func.return %x : !a
}

// The function that takes x to f(g(x)).
func.func private @compose(%f: !fn.closure<(!b) -> !c>, %g: !Mapper) -> !fn.closure<(!a) -> !c> {
  %composed = fn.lambda (%x: !a) -> !c {
    %y = fn.apply %g(%x) : (!a) -> !b
    %z = fn.apply %f(%y) : (!b) -> !c
    fn.yield %z : !c
  }
  func.return %composed : !fn.closure<(!a) -> !c>
}

// The function that applies f n times.
func.func private @compose_n(%f: !Endo, %n: i64) -> !Endo {
  %repeated = fn.lambda (%x: !a) -> !a {
    %zero = arith.constant 0 : i64
    %one = arith.constant 1 : i64
    %last = scf.for %i = %zero to %n step %one iter_args(%y = %x) -> (!a) : i64 {
      %next = fn.apply %f(%y) : (!a) -> !a
      scf.yield %next : !a
    }
    fn.yield %last : !a
  }
  func.return %repeated : !Endo
}

// The function that takes y and x to f(x, y).
func.func private @flip(%f: !fn.closure<(!a, !b) -> !c>) -> !fn.closure<(!b, !a) -> !c> {
  %flipped = fn.lambda (%y: !b, %x: !a) -> !c {
    %z = fn.apply %f(%x, %y) : (!a, !b) -> !c
    fn.yield %z : !c
  }
  func.return %flipped : !fn.closure<(!b, !a) -> !c>
}

// f of each label of a rose tree, a node's before its children's.
func.func private @tmap(%f: !Mapper, %tree: !Rose) -> !RoseB {
  %mapped = adt.match %tree : !Rose -> !RoseB {
    case MakeRoseTree(%label: !a, %children: !Forest) {
      %new = fn.apply %f(%label) : (!a) -> !b
      %descend = fn.lambda (%child: !Rose) -> !RoseB {
        %done = fn.call @tmap(%f, %child) : (!Mapper, !Rose) -> !RoseB
        fn.yield %done : !RoseB
      }
      %forest = fn.call @map(%descend, %children)
        : (!fn.closure<(!Rose) -> !RoseB>, !Forest) -> !ForestB
      %node = adt.make MakeRoseTree(%new, %forest) : (!b, !ForestB) -> !RoseB
      adt.yield %node : !RoseB
    }
  }
  func.return %mapped : !RoseB
}

// A `foldl` over the labels of a rose tree, in the same order.
func.func private @tfold(%f: !Folder, %start: !b, %tree: !Rose) -> !b {
  %folded = adt.match %tree : !Rose -> !b {
    case MakeRoseTree(%label: !a, %children: !Forest) {
      %next = fn.apply %f(%start, %label) : (!b, !a) -> !b
      %descend = fn.lambda (%so_far: !b, %child: !Rose) -> !b {
        %done = fn.call @tfold(%f, %so_far, %child) : (!Folder, !b, !Rose) -> !b
        fn.yield %done : !b
      }
      %last = fn.call @fold(%descend, %children, %next)
        : (!fn.closure<(!b, !Rose) -> !b>, !Forest, !b) -> !b
      adt.yield %last : !b
    }
  }
  func.return %folded : !b
}

// The number of nodes of a rose tree.
func.func private @size(%tree: !Rose) -> i64 {
  %count = fn.lambda (%seen: i64, %label: !a) -> i64 {
    %one = arith.constant 1 : i64
    %next = arith.addi %seen, %one : i64
    fn.yield %next : i64
  }
  %zero = arith.constant 0 : i64
  %n = fn.call @tfold(%count, %zero, %tree) : (!fn.closure<(i64, !a) -> i64>, i64, !Rose) -> i64
  func.return %n : i64
}
