// RUN: tanoak-run %s --entry layer --gradient x --args '[[0, 1000]]' | filecheck %s
// RUN: tanoak-run %s --entry layer --check --args '[[0.5, -2]]' --backend interpreter

// CHECK: [0.5, 0.0], [0.0, 1.0]
func.func @layer(%x: tensor<2xf64>) -> tensor<2xf64> {
  %y = nn.softplus %x : tensor<2xf64>
  func.return %y : tensor<2xf64>
}
