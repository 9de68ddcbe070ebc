// RUN: tanoak-opt %s -p differentiate | filecheck %s

// The reverse of a step needs its input and its output. Only the input is taped: the output is the
// input of the next step, which the reverse loop has just popped.
// CHECK-LABEL: func.func @slope
// CHECK:         core.push %tape "{{\w+}}" ({{%\w+}} : f64)
// CHECK:         [[INPUT:%\w+]] = core.pop
// CHECK-NOT:     math.exp
// CHECK:         scf.yield {{.*}}[[INPUT]] :
func.func private @iterate(%rate: f64, %n: index) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %y = scf.for %t = %c0 to %n step %c1 iter_args(%x = %rate) -> f64 {
    %power = arith.mulf %rate, %x : f64
    %next = math.exp %power : f64
    scf.yield %next : f64
  }
  func.return %y : f64
}

func.func @slope(%rate: f64, %n: index) -> f64 {
  %d = ad.gradient @iterate(%rate, %n) wrt [0] : (f64, index) -> f64
  func.return %d : f64
}
