// RUN: tanoak-opt %s --split-input-file --verify-diagnostics

func.func @undefined(%value: f64) -> f64 {
  // expected-error @+1 {{%vaule is not defined; did you mean '%value'?}}
  func.return %vaule : f64
}
func.func private @later(%vaule: f64) { func.return }

// -----

func.func @out_of_scope(%c: i1) -> f64 {
  scf.if %c {
    %inner = arith.constant 1.0 : f64
  }
  // expected-error @+1 {{%inner is used outside the region that defines it}}
  func.return %inner : f64
}

// -----

func.func @operand_type(%n: i64) {
  // expected-error @+1 {{%n: expected f64, found i64}}
  %r = arith.negf %n : f64
}

// -----

func.func @missing_block() {
  // expected-error @+1 {{missing block declarations for block(s) nowhere}}
  cf.br ^nowhere
}

// -----

// expected-error @+1 {{unknown operation 'agg.strcut'; did you mean 'agg.struct'?}}
agg.strcut @Point { x: f64 }

// -----

!Point = tuple<f64>
// expected-error @+1 {{unknown type alias !Piont; did you mean '!Point'?}}
func.func private @f(!Piont)

// -----

// expected-error @+1 {{this string is never closed}}
%s = agg.string "a long text, on which a careless pattern backtracks for ever and ever

// -----

// expected-error @+1 {{unknown escape}}
%s = agg.string "\q"

// -----

// expected-error @+1 {{expected an operation}}
}

// -----

// expected-error @+1 {{a dense constant may have at most}}
%t = arith.constant dense<0.0> : tensor<100000x100000xf64>

// -----

// expected-error @+1 {{a dense constant cannot hold f80}}
%t = arith.constant dense<0.0> : tensor<2xf80>

// -----

// expected-error @+1 {{an integer may have at most}}
%n = arith.constant 1 : i99999999999

// -----

// expected-error @+1 {{out of range}}
%n = arith.constant 300 : i8

// -----

// Nothing at all is an empty module.
