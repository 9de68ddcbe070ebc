// The sum of w * x * x over a list: with the prelude and closures, and as the same recursion by hand.

fn.import "prelude"

!Floats = !adt.data<@List, f64>

func.func @prelude(%w: f64, %xs: !Floats) -> f64 {
  %term = fn.lambda (%x: f64) -> f64 {
    %wx = arith.mulf %w, %x : f64
    %y = arith.mulf %wx, %x : f64
    fn.yield %y : f64
  }
  %add = fn.lambda (%a: f64, %b: f64) -> f64 {
    %both = arith.addf %a, %b : f64
    fn.yield %both : f64
  }
  %zero = arith.constant 0.0 : f64
  %terms = fn.call @map(%term, %xs) : (!fn.closure<(f64) -> f64>, !Floats) -> !Floats
  %sum = fn.call @reduce(%add, %terms, %zero) : (!fn.closure<(f64, f64) -> f64>, !Floats, f64) -> f64
  func.return %sum : f64
}

func.func @by_hand(%w: f64, %xs: !Floats) -> f64 {
  %zero = arith.constant 0.0 : f64
  %terms = func.call @terms(%w, %xs) : (f64, !Floats) -> !Floats
  %sum = func.call @sum(%terms, %zero) : (!Floats, f64) -> f64
  func.return %sum : f64
}

func.func private @terms(%w: f64, %xs: !Floats) -> !Floats {
  %terms = adt.match %xs : !Floats -> !Floats {
    case Nil {
      %nil = adt.make Nil() : () -> !Floats
      adt.yield %nil : !Floats
    }
    case Cons(%x: f64, %rest: !Floats) {
      %wx = arith.mulf %w, %x : f64
      %y = arith.mulf %wx, %x : f64
      %ys = func.call @terms(%w, %rest) : (f64, !Floats) -> !Floats
      %cons = adt.make Cons(%y, %ys) : (f64, !Floats) -> !Floats
      adt.yield %cons : !Floats
    }
  }
  func.return %terms : !Floats
}

func.func private @sum(%xs: !Floats, %start: f64) -> f64 {
  %sum = adt.match %xs : !Floats -> f64 {
    case Nil { adt.yield %start : f64 }
    case Cons(%x: f64, %rest: !Floats) {
      %next = arith.addf %start, %x : f64
      %last = func.call @sum(%rest, %next) : (!Floats, f64) -> f64
      adt.yield %last : f64
    }
  }
  func.return %sum : f64
}
