// RUN: tanoak-opt %s -p type-check --split-input-file --verify-diagnostics

!List = !adt.data<@List>
!Point = !agg.struct<@Point>
adt.data @List { Nil, Cons(f64, !List) }
agg.struct @Point { left: i64, top: i64 }

func.func @ill_typed(%xs: !List, %p: !Point, %pair: tuple<i8, f32>) {
  adt.match %xs : !List {
    // expected-error @+1 {{has no constructor 'Nill'; did you mean 'Nil'?}}
    case Nill { adt.yield }
    // expected-error @+1 {{constructor 'Cons': expected 2 fields, found 1}}
    case Cons(_) { adt.yield }
    // expected-error @+1 {{binder %x: expected f64, found i64}}
    case Cons(%x: i64, _) { adt.yield }
    // expected-error @+1 {{expected a pattern for f64, found the constructor 'Nil'}}
    case Cons(Nil, _) { adt.yield }
    // expected-error @+1 {{binder %x is bound twice}}
    case Cons(%x: f64, Cons(%x: f64, _)) { adt.yield }
    // expected-error @+1 {{binder %x must be bound in every alternative}}
    case Cons(%x: f64, _) | Nil { adt.yield }
    // expected-error @+1 {{found a struct}}
    case {left: _} { adt.yield }
  }
  adt.match %p : !Point {
    // expected-error @+1 {{has no field 'lft'; did you mean 'left'?}}
    case {lft: 1} { adt.yield }
    // expected-error @+1 {{field 'top' is matched twice}}
    case {top: 1, top: 2} { adt.yield }
    // expected-error @+1 {{expected a pattern for i64, found the literal 1.5}}
    case {top: 1.5} { adt.yield }
    // expected-error @+1 {{expected a pattern for i64, found the literal true}}
    case {top: true} { adt.yield }
    // expected-error @+1 {{expected a pattern for i64, found the literal "One"}}
    case {top: "One"} { adt.yield }
  }
  adt.match %pair : tuple<i8, f32> {
    // expected-error @+1 {{expected a pattern for tuple<i8, f32>, found a tuple of 3}}
    case (_, _, _) { adt.yield }
    // expected-error @+1 {{the literal 256 does not fit in i8}}
    case (256, _) { adt.yield }
    // expected-error @+1 {{does not fit in f32}}
    case (_, 1.0e60) { adt.yield }
  }
  // expected-error @+1 {{arm 1 needs 2 patterns, one per scrutinee, found 1}}
  adt.match %xs, %p : !List, !Point {
    case _ { adt.yield }
  }
  func.return
}

func.func @yields(%n: i64) {
  %r = adt.match %n : i64 -> f64 {
    // expected-error @+1 {{result 0 of adt.match: expected f64, found i64}}
    case 0 { adt.yield %n : i64 }
    // expected-error @+1 {{adt.match: expected 1 result, found 0}}
    case _ { adt.yield }
  }
  adt.match partial %n : i64 {
    // expected-error @+1 {{result 0 of a guard: expected i1, found i64}}
    case _ if { adt.yield %n : i64 } { adt.yield }
  }
  func.return
}

func.func @missed(%xs: !List, %p: !Point, %flag: i1, %name: !agg.string) {
  // expected-error @+1 {{it misses Cons(_, Cons(_, _))}}
  adt.match %xs : !List {
    case Nil | Cons(_, Nil) { adt.yield }
  }
  // expected-error @+1 {{it misses Nil, false}}
  adt.match %xs, %flag : !List, i1 {
    case Cons(_, _), _ { adt.yield }
    case _, true { adt.yield }
  }
  // expected-error @+1 {{it misses {top: 2}}}
  adt.match %p : !Point {
    case {top: 0 | 1} { adt.yield }
  }
  // expected-error @+1 {{it misses "a"}}
  adt.match %name : !agg.string {
    case "" { adt.yield }
  }
  // expected-error @+1 {{it misses Nil (an arm with a guard covers nothing)}}
  adt.match %xs : !List {
    case Nil if { adt.yield %flag : i1 } { adt.yield }
    case Cons(_, _) { adt.yield }
  }
  // expected-error @+1 {{it misses _}}
  adt.match %xs : !List {}
  func.return
}

func.func @unreachable(%xs: !List, %byte: i8, %x: f64) {
  adt.match %xs : !List {
    case Nil { adt.yield }
    case Cons(_, _) { adt.yield }
    // expected-warning @+1 {{unreachable arm}}
    case _ { adt.yield }
  }
  adt.match partial %byte, %x : i8, f64 {
    case -1, 0.0 { adt.yield }
    // expected-warning @+1 {{unreachable arm}}
    case 255, -0.0 { adt.yield }
  }
  func.return
}

// -----

adt.data @Void {}

func.func @a_type_with_no_values_needs_no_arms(%v: !adt.data<@Void>) -> f64 {
  %r = adt.match %v : !adt.data<@Void> -> f64 {}
  func.return %r : f64
}
