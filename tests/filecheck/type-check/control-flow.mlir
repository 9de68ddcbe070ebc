// RUN: tanoak-opt %s -p type-check --split-input-file --verify-diagnostics

func.func @use_before_definition() {
  // expected-error @+1 {{%x is used before it is defined}}
  %y = arith.negf %x : f64
  // expected-note @+1 {{defined here}}
  %x = arith.constant 1.0 : f64
  func.return
}

// -----

func.func @own_result(%c: i1) {
  %r = scf.if %c -> (f64) {
    // expected-error @+1 {{%r is used before it is defined}}
    scf.yield %r : f64
  } else {
    %x = arith.constant 1.0 : f64
    scf.yield %x : f64
  }
  func.return
}

func.func @defined_on_one_side(%c: i1) -> f64 {
  cf.cond_br %c, ^left, ^join
^left:
  %x = arith.constant 1.0 : f64
  cf.br ^join
^join:
  // expected-error @+1 {{%x is not defined on every path to this use}}
  func.return %x : f64
}

func.func @blocks_in_any_order(%c: i1) -> f64 {
  cf.br ^start
^exit:
  func.return %x : f64
^unreachable:
  func.return %x : f64
^loop:
  cf.cond_br %c, ^loop, ^exit
^start:
  %x = arith.constant 1.0 : f64
  cf.cond_br %c, ^loop, ^exit
}

// -----

%outer = arith.constant 1.0 : f64
func.func @captures() -> f64 {
  // expected-error @+1 {{%outer is defined outside this func.func}}
  func.return %outer : f64
}

// -----

func.func @branches(%c: i1, %n: i32, %x: f64) {
  // expected-error @+1 {{block ^one: expected 1 argument, found 0}}
  cf.br ^one
^one(%a: f64):
  // expected-error @+1 {{argument 0 of block ^two: expected f64, found i32}}
  cf.cond_br %c, ^one(%x : f64), ^two(%n : i32)
^two(%b: f64):
  // expected-error @+1 {{argument 0 of block ^one: expected f64, found i1}}
  cf.switch %n : i32, [default: ^two(%x : f64), 1: ^two(%x : f64), 2: ^one(%c : i1)]
}

// expected-error @+1 {{every block must end in a terminator, such as func.return}}
func.func @no_terminator() {
  %x = arith.constant 1.0 : f64
}

func.func @wrong_terminator() {
  // expected-error @+1 {{scf.yield}}
  scf.yield
}

func.func @regions(%c: i1, %n: i64, %x: f64) {
  %if = scf.if %c -> (f64) {
    // expected-error @+1 {{result 0 of scf.if: expected f64, found i64}}
    scf.yield %n : i64
  } else {
    scf.yield %x : f64
  }
  %while = scf.while (%a = %x) : (f64) -> f64 {
    // expected-error @+1 {{result 0 of scf.while: expected f64, found i64}}
    scf.condition(%c) %n : i64
  } do {
  ^bb0(%b: f64):
    // expected-error @+1 {{scf.while: expected 1 result, found 2}}
    scf.yield %b, %b : f64, f64
  }
  // expected-error @+1 {{an scf.if with results needs an else region}}
  %half = "scf.if"(%c) ({ scf.yield %x : f64 }, {}) : (i1) -> f64
  func.return
}

func.func @elements(%m: tensor<2x2xf64>, %i: index, %x: f64) {
  // expected-error @+1 {{tensor<2x2xf64>: expected 2 indices, found 1}}
  %read = tensor.extract %m[%i] : tensor<2x2xf64>
  // expected-error @+1 {{tensor<2x2xf64>: expected 2 indices, found 3}}
  %written = tensor.insert %x into %m[%i, %i, %i] : tensor<2x2xf64>
  // expected-error @+1 {{unknown memref.global @table}}
  %global = memref.get_global @table : memref<2xf64>
  func.return
}

func.func @own_verifier(%n: i64, %x: f64) {
  // expected-error @+1 {{'arith.addf': operand}}
  %sum = "arith.addf"(%x, %n) : (f64, i64) -> f64
  func.return
}

// -----

func.func @bound_from_its_own_body(%n: index) {
  // expected-error @+1 {{an operand is used outside the region that defines it}}
  scf.for %i = %inner to %n step %n {
    %inner = arith.addi %n, %n : index
  }
  func.return
}
