// RUN: tanoak-opt %s -p fuse-softplus | filecheck %s
// RUN: xdsl-opt %s -p fuse-softplus,tanoak-type-check | filecheck %s
// RUN: tanoak-opt %s -p fuse-softplus | tanoak-run - --entry naive --args '[1000]' | filecheck %s --check-prefix=LARGE

// CHECK-LABEL: func.func @naive
// CHECK-NEXT:    %y = nn.softplus %x : f64
// CHECK-NEXT:    func.return %y
// LARGE: 1000.0
func.func @naive(%x: f64) -> f64 {
  %e = math.exp %x : f64
  %y = math.log1p %e : f64
  func.return %y : f64
}

// CHECK-LABEL: func.func @exp_is_used_again
// CHECK-NEXT:    %e = math.exp %x
// CHECK-NEXT:    %y = nn.softplus %x : tensor<4xf32>
func.func @exp_is_used_again(%x: tensor<4xf32>) -> (tensor<4xf32>, tensor<4xf32>) {
  %e = math.exp %x : tensor<4xf32>
  %y = math.log1p %e : tensor<4xf32>
  func.return %y, %e : tensor<4xf32>, tensor<4xf32>
}
