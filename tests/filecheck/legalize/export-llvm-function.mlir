// RUN: tanoak-opt %s -t 'header{gradient="square:0"}' | filecheck %s

// CHECK: tk_square_gradient(
llvm.func @square(%x: f64) -> f64 {
  %y = llvm.fmul %x, %x : f64
  llvm.return %y : f64
}
