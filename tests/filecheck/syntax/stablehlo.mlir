// RUN: tanoak-opt %s --split-input-file --verify-diagnostics | filecheck %s

// The loop carries only what changes, and a tensor of rank 0 as its element.
// CHECK-LABEL: @power(%base: tensor<f32>, %limit: tensor<f32>)
// CHECK:         scf.while ({{[^,]*}}) : (f32) -> f32
// CHECK:           arith.cmpf olt
// CHECK:           scf.condition
// CHECK:           arith.mulf
func.func @power(%base: tensor<f32>, %limit: tensor<f32>) -> tensor<f32> {
  %r:2 = stablehlo.while(%x = %base, %b = %base) : tensor<f32>, tensor<f32> cond {
    %goes_on = stablehlo.compare LT, %x, %limit : (tensor<f32>, tensor<f32>) -> tensor<i1>
    stablehlo.return %goes_on : tensor<i1>
  } do {
    %next = stablehlo.multiply %x, %b : tensor<f32>
    stablehlo.return %next, %b : tensor<f32>, tensor<f32>
  }
  return %r#0 : tensor<f32>
}

// -----

// CHECK-NOT:   sdy
// CHECK-LABEL: @sharded(%x: tensor<2xf32>)
// CHECK-NEXT:    math.erf %{{.*}} : tensor<2xf32>
// CHECK-NEXT:    func.return
sdy.mesh @mesh = <["a"=2]>
func.func @sharded(%x: tensor<2xf32> {sdy.sharding = #sdy.sharding<@mesh, [{"a"}]>}) -> tensor<2xf32> {
  %y = sdy.sharding_constraint %x <@mesh, [{}]> : tensor<2xf32>
  %z = chlo.erf %y : tensor<2xf32> -> tensor<2xf32>
  return %z : tensor<2xf32>
}

// -----

func.func @unsupported(%x: tensor<2xf32>) -> tensor<2xf32> {
  // expected-error @below {{the custom call 'my_kernel' is not one that Tanoak can compile}}
  %y = stablehlo.custom_call @my_kernel(%x) : (tensor<2xf32>) -> tensor<2xf32>
  // expected-error @below {{'stablehlo.replica_id' is not an operation that Tanoak can compile}}
  %id = stablehlo.replica_id : tensor<ui32>
  return %y : tensor<2xf32>
}

// -----

func.func @malformed(%x: tensor<2xf32>) -> tensor<3xf32> {
  // expected-error @below {{number of output elements (3) doesn't match}}
  %y = stablehlo.reshape %x : (tensor<2xf32>) -> tensor<3xf32>
  return %y : tensor<3xf32>
}
