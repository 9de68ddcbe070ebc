// RUN: tanoak-opt %s -p inline-tensor-functions | filecheck %s

// CHECK-NOT: @squared
func.func private @squared(%x: tensor<?xf64>) -> tensor<?xf64> {
  %y = arith.mulf %x, %x : tensor<?xf64>
  func.return %y : tensor<?xf64>
}

// CHECK: func.func private @halved
func.func private @halved(%x: f64) -> f64 {
  %half = arith.constant 0.5 : f64
  %y = arith.mulf %x, %half : f64
  func.return %y : f64
}

// CHECK-LABEL: @caller
// CHECK-NEXT:    arith.mulf %x, %x : tensor<?xf64>
// CHECK-NEXT:    func.call @halved
func.func @caller(%x: tensor<?xf64>, %s: f64) -> (tensor<?xf64>, f64) {
  %y = func.call @squared(%x) : (tensor<?xf64>) -> tensor<?xf64>
  %t = func.call @halved(%s) : (f64) -> f64
  func.return %y, %t : tensor<?xf64>, f64
}
