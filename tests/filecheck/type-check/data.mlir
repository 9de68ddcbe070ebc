// RUN: tanoak-opt %s -p type-check --split-input-file --verify-diagnostics

// One run reports every error.

!Point = !agg.struct<@Point>
!Shape = !adt.data<@Shape>

// expected-note @+1 {{@Point is declared here}}
agg.struct @Point { left: f64, top: f64 }
// expected-note @+1 {{@Shape is declared here}}
adt.data @Shape { Dot, Circle(f64) }

func.func @aggregates(%p: !Point, %pair: tuple<f64, i64>, %x: f64, %n: i64) {
  // expected-error @+1 {{has no field 'lefft'; did you mean 'left'?}}
  %misspelt = agg.get %p["lefft"] : !Point -> f64
  // expected-error @+1 {{tuple<f64, i64> has no field 2; it has 2 fields}}
  %beyond = agg.get %pair[2] : tuple<f64, i64> -> f64
  // expected-error @+1 {{field 'top': expected f64, found i64}}
  %read = agg.get %p["top"] : !Point -> i64
  // expected-error @+1 {{field 'top': expected f64, found i64}}
  %written = agg.with %p["top"] = %n : !Point, i64
  // expected-error @+1 {{expected 2 fields, found 1}}
  %short = agg.make(%x) : (f64) -> !Point
  // expected-error @+1 {{field 'top': expected f64, found i64}}
  %made = agg.make(%x, %n) : (f64, i64) -> !Point
  // expected-error @+1 {{agg.get: expected a struct or tuple, found f64}}
  %scalar = agg.get %x[0] : f64 -> f64
  func.return
}

func.func @constructors(%shape: !Shape, %x: f64, %n: i64) {
  // expected-error @+1 {{has no constructor 'Circel'; did you mean 'Circle'?}}
  %misspelt = adt.make Circel(%x) : (f64) -> !Shape
  // expected-error @+1 {{constructor 'Dot': expected 0 fields, found 1}}
  %long = adt.make Dot(%x) : (f64) -> !Shape
  // expected-error @+1 {{field 0 of constructor 'Circle': expected f64, found i64}}
  %made = adt.make Circle(%n) : (i64) -> !Shape
  // expected-error @+1 {{adt.make: expected a data type, found f64}}
  %scalar = adt.make Dot() : () -> f64
  // expected-error @+1 {{use adt.make and adt.match}}
  %payload = agg.get %shape[0] : !Shape -> f64
  func.return
}

func.func @switches(%shape: !Shape) {
  // expected-error @+1 {{adt.switch has no default and no case for Circle}}
  adt.switch %shape : !Shape {
    case Dot { adt.yield }
  }
  // expected-error @+1 {{field 0 of constructor 'Circle': expected f64, found f32}}
  adt.switch %shape : !Shape {
    case Circle(%r: f32) { adt.yield }
    default { adt.yield }
  }
  func.return
}

// -----

// A mistake in a declaration is reported once, and hides no other.

// expected-error @+1 {{unknown type @Missing}}
agg.struct @Holder { item: !agg.struct<@Missing>, size: i64 }

func.func @uses(%h: !agg.struct<@Holder>) {
  %quiet = agg.get %h["item"] : !agg.struct<@Holder> -> f64
  // expected-error @+1 {{did you mean 'size'?}}
  %loud = agg.get %h["sise"] : !agg.struct<@Holder> -> i64
  func.return
}
