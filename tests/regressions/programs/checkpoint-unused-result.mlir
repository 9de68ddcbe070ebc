// The outermost call of a checkpointed recursion ignores an array that the inner calls use.

!Cell = tensor<1xf64>

// Gives x ** (n + 1) in a cell, and x ** n.
func.func private @powers(%n: index, %x: f64) -> (!Cell, f64) attributes {ad.checkpoint} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %done = arith.cmpi eq, %n, %c0 : index
  %lower = scf.if %done -> (f64) {
    %one = arith.constant 1.0 : f64
    scf.yield %one : f64
  } else {
    %m = arith.subi %n, %c1 : index
    %cell, %below = func.call @powers(%m, %x) : (index, f64) -> (!Cell, f64)
    %a = tensor.extract %cell[%c0] : !Cell
    %b = arith.mulf %below, %x : f64
    %sum = arith.addf %a, %b : f64
    %half = arith.constant 0.5 : f64
    %mean = arith.mulf %sum, %half : f64
    scf.yield %mean : f64
  }
  %higher = arith.mulf %lower, %x : f64
  %result = tensor.from_elements %higher : !Cell
  func.return %result, %lower : !Cell, f64
}

// CASE: --entry cube --gradient x --args '[2]'
// GIVES: 12
func.func @cube(%x: f64) -> f64 {
  %c3 = arith.constant 3 : index
  %unused, %y = func.call @powers(%c3, %x) : (index, f64) -> (!Cell, f64)
  func.return %y : f64
}
