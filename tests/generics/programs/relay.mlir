// Every declaration and function of Relay's proposal for algebraic data types.
// The child-sum TreeLSTM and the character RNN have scalar cells here, to be checked by hand.

fn.import "prelude"

!a = !fn.var<a>
!Bool = !adt.data<@Bool>
!Contact = !adt.data<@Contact>
!IntList = !adt.data<@IntList>
!Age = !adt.data<@Age>
!People = !adt.data<@People>
!Nat = !adt.data<@Nat>
!Ints = !adt.data<@List, i64>
!Floats = !adt.data<@List, f64>
!Binary = !adt.data<@BinTree, !a>
!Shape = !adt.data<@Shape, f64>
!Shapes = !adt.data<@List, !Shape>
!Rose = !adt.data<@RoseTree, f64>
!Roses = !adt.data<@List, !Rose>
!State = tuple<f64, i64>

adt.data @Bool { True, False }
adt.data @Contact { Phone(i64), Email(!agg.string) }
adt.data @IntList { IntNil, IntCons(i64, !IntList) }
adt.data @Age { MakeAge(i64) }
adt.data @People { MakePeople(!Contact, !Age) }
adt.data @Nat { Z, S(!Nat) }
// The proposal's rose tree, which unlike the prelude's holds no values.
adt.data @Shape<a> { MakeRoseTree(!adt.data<@List, !adt.data<@Shape, !a>>) }

// CASE: --entry isZero --args '[{"Z": []}]'
// GIVES: {"True": []}
// CASE: --entry isZero --args '[{"S": [{"Z": []}]}]'
// GIVES: {"False": []}
func.func @isZero(%n: !Nat) -> !Bool {
  %true = adt.make True() : () -> !Bool
  %false = adt.make False() : () -> !Bool
  %r = adt.match %n : !Nat -> !Bool {
    case Z() { adt.yield %true : !Bool }
    case S(_) { adt.yield %false : !Bool }
  }
  func.return %r : !Bool
}

// CASE: --entry isEven --args '[{"S": [{"S": [{"Z": []}]}]}]'
// GIVES: {"True": []}
// CASE: --entry isEven --args '[{"S": [{"S": [{"S": [{"Z": []}]}]}]}]'
// GIVES: {"False": []}
func.func @isEven(%n: !Nat) -> !Bool {
  %true = adt.make True() : () -> !Bool
  %false = adt.make False() : () -> !Bool
  %r = adt.match %n : !Nat -> !Bool {
    case Z() { adt.yield %true : !Bool }
    case S(Z()) { adt.yield %false : !Bool }
    case S(S(%m: !Nat)) {
      %even = func.call @isEven(%m) : (!Nat) -> !Bool
      adt.yield %even : !Bool
    }
  }
  func.return %r : !Bool
}

// CASE: --entry birthday --args '[{"MakePeople": [{"Email": ["a@example.org"]}, {"MakeAge": [30]}]}]'
// GIVES: {"MakePeople": [{"Email": ["a@example.org"]}, {"MakeAge": [31]}]}
// CASE: --entry birthday --args '[{"MakePeople": [{"Phone": [5550100]}, {"MakeAge": [0]}]}]'
// GIVES: {"MakePeople": [{"Phone": [5550100]}, {"MakeAge": [1]}]}
func.func @birthday(%p: !People) -> !People {
  %r = adt.match %p : !People -> !People {
    case MakePeople(%contact: !Contact, MakeAge(%years: i64)) {
      %one = arith.constant 1 : i64
      %more = arith.addi %years, %one : i64
      %age = adt.make MakeAge(%more) : (i64) -> !Age
      %older = adt.make MakePeople(%contact, %age) : (!Contact, !Age) -> !People
      adt.yield %older : !People
    }
  }
  func.return %r : !People
}

// CASE: --entry reversed --args '[{"Cons": [1, {"Cons": [2, {"Nil": []}]}]}]'
// GIVES: {"IntCons": [2, {"IntCons": [1, {"IntNil": []}]}]}
func.func @reversed(%xs: !Ints) -> !IntList {
  %push = fn.lambda (%rest: !IntList, %x: i64) -> !IntList {
    %cons = adt.make IntCons(%x, %rest) : (i64, !IntList) -> !IntList
    fn.yield %cons : !IntList
  }
  %nil = adt.make IntNil() : () -> !IntList
  %r = fn.call @fold(%push, %xs, %nil) : (!fn.closure<(!IntList, i64) -> !IntList>, !Ints, !IntList) -> !IntList
  func.return %r : !IntList
}

func.func @leftmost(%tree: !Binary, %default: !a) -> !a {
  %r = adt.match %tree : !Binary -> !a {
    case BinLeaf { adt.yield %default : !a }
    case BinNode(%left: !Binary, %x: !a, _) {
      %found = fn.call @leftmost(%left, %x) : (!Binary, !a) -> !a
      adt.yield %found : !a
    }
  }
  func.return %r : !a
}

// CASE: --entry least --gradient tree --args '[{"BinNode": [{"BinNode": [{"BinLeaf": []}, 1, {"BinLeaf": []}]}, 2, {"BinLeaf": []}]}, 9]'
// GIVES: {"BinNode": [{"BinNode": [{"BinLeaf": []}, 1, {"BinLeaf": []}]}, 0, {"BinLeaf": []}]}
func.func @least(%tree: !adt.data<@BinTree, f64>, %default: f64) -> f64 {
  %r = fn.call @leftmost(%tree, %default) : (!adt.data<@BinTree, f64>, f64) -> f64
  func.return %r : f64
}

// CASE: --entry branches --args '[{"MakeRoseTree": [{"Cons": [{"MakeRoseTree": [{"Nil": []}]}, {"Cons": [{"MakeRoseTree": [{"Nil": []}]}, {"Nil": []}]}]}]}]'
// GIVES: 2
func.func @branches(%tree: !Shape) -> i64 {
  %r = adt.match %tree : !Shape -> i64 {
    case MakeRoseTree(%children: !Shapes) {
      %n = fn.call @length(%children) : (!Shapes) -> i64
      adt.yield %n : i64
    }
  }
  func.return %r : i64
}

// CASE: --entry paired --args '[{"Cons": [1, {"Cons": [2, {"Nil": []}]}]}, {"Cons": [0.5, {"Nil": []}]}]'
// GIVES: {"Cons": [{"Some": [[0.5, 1]]}, {"Nil": []}]}
func.func @paired(%ns: !Ints, %xs: !Floats) -> !adt.data<@List, !adt.data<@Option, !State>> {
  %pairs = fn.call @zip(%xs, %ns) : (!Floats, !Ints) -> !adt.data<@List, !State>
  %some = fn.ref Some : !fn.closure<(!State) -> !adt.data<@Option, !State>>
  %r = fn.call @map(%some, %pairs) : (!fn.closure<(!State) -> !adt.data<@Option, !State>>, !adt.data<@List, !State>) -> !adt.data<@List, !adt.data<@Option, !State>>
  func.return %r : !adt.data<@List, !adt.data<@Option, !State>>
}

// h' = h * h + i, and i' = i + 1.
func.func @rnn_cell(%state: !State) -> tuple<!State, f64> {
  %h = agg.get %state[0] : !State -> f64
  %i = agg.get %state[1] : !State -> i64
  %one = arith.constant 1 : i64
  %input = arith.sitofp %i : i64 to f64
  %square = arith.mulf %h, %h : f64
  %next_h = arith.addf %square, %input : f64
  %next_i = arith.addi %i, %one : i64
  %next = agg.make(%next_h, %next_i) : (f64, i64) -> !State
  %r = agg.make(%next, %next_h) : (!State, f64) -> tuple<!State, f64>
  func.return %r : tuple<!State, f64>
}

// CASE: --entry char_rnn_generator --args '[2, 1, 2]'
// GIVES: {"Cons": [5, {"Cons": [27, {"Nil": []}]}]}
// CASE: --entry char_rnn_generator --differentiate h --args '[2, 1, 2]'
// GIVES: {"Cons": [4, {"Cons": [40, {"Nil": []}]}]}
func.func @char_rnn_generator(%h: f64, %i: i64, %n: i64) -> !Floats {
  %cell = fn.ref @rnn_cell : !fn.closure<(!State) -> tuple<!State, f64>>
  %start = agg.make(%h, %i) : (f64, i64) -> !State
  %r = fn.call @iterate(%n, %cell, %start) : (i64, !fn.closure<(!State) -> tuple<!State, f64>>, !State) -> !Floats
  func.return %r : !Floats
}

func.func @add(%x: f64, %y: f64) -> f64 {
  %r = arith.addf %x, %y : f64
  func.return %r : f64
}

// x * (1 + the children's sum), here 2 * (1 + 3 + 4). It maps itself over the children.
// CASE: --entry treelstm --gradient tree --args '[{"MakeRoseTree": [2, {"Cons": [{"MakeRoseTree": [3, {"Nil": []}]}, {"Cons": [{"MakeRoseTree": [4, {"Nil": []}]}, {"Nil": []}]}]}]}]'
// GIVES: {"MakeRoseTree": [8, {"Cons": [{"MakeRoseTree": [2, {"Nil": []}]}, {"Cons": [{"MakeRoseTree": [2, {"Nil": []}]}, {"Nil": []}]}]}]}
func.func @treelstm(%tree: !Rose) -> f64 {
  %r = adt.match %tree : !Rose -> f64 {
    case MakeRoseTree(%x: f64, %children: !Roses) {
      %self = fn.ref @treelstm : !fn.closure<(!Rose) -> f64>
      %hs = fn.call @map(%self, %children) : (!fn.closure<(!Rose) -> f64>, !Roses) -> !Floats
      %plus = fn.ref @add : !fn.closure<(f64, f64) -> f64>
      %one = arith.constant 1.0 : f64
      %sum = fn.call @reduce(%plus, %hs, %one) : (!fn.closure<(f64, f64) -> f64>, !Floats, f64) -> f64
      %h = arith.mulf %x, %sum : f64
      adt.yield %h : f64
    }
  }
  func.return %r : f64
}
