// Reductions that reverse mode treats in ways of their own.

!Vector = tensor<?xf64>

func.func private @ripple(%v: !Vector, %x: f64, %n: index) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %y = scf.for %i = %c0 to %n step %c1 iter_args(%p = %x) -> (f64) {
    %a = tensor.extract %v[%i] : !Vector
    %q = math.fma %p, %a, %x : f64
    %next = math.sin %q : f64
    scf.yield %next : f64
  }
  func.return %y : f64
}

// Every iteration reads v[0], so threads that shared its shadow would race.
func.func @parallel_sum(%v: !Vector, %x: f64) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = tensor.dim %v, %c0 : !Vector
  %y = scf.parallel (%i) = (%c0) to (%n) step (%c1) init (%x) -> f64 {
    %term = func.call @ripple(%v, %x, %i) : (!Vector, f64, index) -> f64
    scf.reduce(%term : f64) {
    ^bb0(%a: f64, %b: f64):
      %sum = arith.addf %a, %b : f64
      scf.reduce.return %sum : f64
    }
  }
  func.return %y : f64
}

// The sum's cotangent is known only after the loop, which therefore runs twice.
func.func @parallel_squared(%v: !Vector, %x: f64) -> f64 {
  %sum = func.call @parallel_sum(%v, %x) : (!Vector, f64) -> f64
  %y = arith.mulf %sum, %sum : f64
  func.return %y : f64
}

func.func @parallel_nest(%v: !Vector, %x: f64) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = tensor.dim %v, %c0 : !Vector
  %y = scf.parallel (%i) = (%c0) to (%n) step (%c1) init (%x) -> f64 {
    %a = tensor.extract %v[%i] : !Vector
    %term = func.call @parallel_sum(%v, %a) : (!Vector, f64) -> f64
    scf.reduce(%term : f64) {
    ^bb0(%left: f64, %right: f64):
      %sum = arith.addf %left, %right : f64
      scf.reduce.return %sum : f64
    }
  }
  func.return %y : f64
}

func.func @least(%v: !Vector, %x: f64) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = tensor.dim %v, %c0 : !Vector
  %y = scf.for %i = %c0 to %n step %c1 iter_args(%best = %x) -> (f64) {
    %term = func.call @ripple(%v, %x, %i) : (!Vector, f64, index) -> f64
    %next = arith.minimumf %best, %term : f64
    scf.yield %next : f64
  }
  func.return %y : f64
}

func.func @greatest(%v: !Vector, %x: f64) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = tensor.dim %v, %c0 : !Vector
  %y = scf.for %i = %c0 to %n step %c1 iter_args(%best = %x) -> (f64) {
    %term = tensor.extract %v[%i] : !Vector
    %next = arith.maximumf %best, %term : f64
    scf.yield %next : f64
  }
  func.return %y : f64
}
