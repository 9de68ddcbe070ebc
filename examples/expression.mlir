// An expression tree, and its value at x.
// The gradient by the tree is a tree of the same shape, with a slope at each constant.

!Expr = !adt.data<@Expr>

adt.data @Expr { Const(f64), Var, Add(!Expr, !Expr), Mul(!Expr, !Expr), Sin(!Expr) }

func.func @eval(%e: !Expr, %x: f64) -> f64 {
  %value = adt.match %e : !Expr -> f64 {
    case Const(%c: f64) { adt.yield %c : f64 }
    case Var { adt.yield %x : f64 }
    case Add(%left: !Expr, %right: !Expr) {
      %a = func.call @eval(%left, %x) : (!Expr, f64) -> f64
      %b = func.call @eval(%right, %x) : (!Expr, f64) -> f64
      %sum = arith.addf %a, %b : f64
      adt.yield %sum : f64
    }
    case Mul(%left: !Expr, %right: !Expr) {
      %a = func.call @eval(%left, %x) : (!Expr, f64) -> f64
      %b = func.call @eval(%right, %x) : (!Expr, f64) -> f64
      %product = arith.mulf %a, %b : f64
      adt.yield %product : f64
    }
    case Sin(%angle: !Expr) {
      %a = func.call @eval(%angle, %x) : (!Expr, f64) -> f64
      %sine = math.sin %a : f64
      adt.yield %sine : f64
    }
  }
  func.return %value : f64
}

// The mean squared difference between the expression and the points (xs, ys).
func.func @loss(%e: !Expr, %xs: tensor<?xf64>, %ys: tensor<?xf64>) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f64
  %n = tensor.dim %xs, %c0 : tensor<?xf64>
  %total = scf.for %i = %c0 to %n step %c1 iter_args(%sum = %zero) -> (f64) {
    %x = tensor.extract %xs[%i] : tensor<?xf64>
    %y = tensor.extract %ys[%i] : tensor<?xf64>
    %guess = func.call @eval(%e, %x) : (!Expr, f64) -> f64
    %error = arith.subf %guess, %y : f64
    %square = arith.mulf %error, %error : f64
    %next = arith.addf %sum, %square : f64
    scf.yield %next : f64
  }
  %points = arith.index_cast %n : index to i64
  %count = arith.sitofp %points : i64 to f64
  %mean = arith.divf %total, %count : f64
  func.return %mean : f64
}
