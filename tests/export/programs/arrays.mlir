// Functions on memrefs and tensors, which `arrays-caller.mlir` calls after `lower-to-upstream`.

!Strided = memref<?xf64, strided<[?], offset: ?>>
!Scaled = !agg.struct<@Scaled>
agg.struct @Scaled { by: f64, values: memref<2xf64> }

func.func @dot(%a: !Strided, %b: !Strided) -> f64 {
  %zero = arith.constant 0.0 : f64
  %c0 = arith.constant 0 : index
  %n = memref.dim %a, %c0 : !Strided
  %sum = affine.for %i = 0 to %n iter_args(%s = %zero) -> f64 {
    %x = affine.load %a[%i] : !Strided
    %y = affine.load %b[%i] : !Strided
    %p = arith.mulf %x, %y : f64
    %t = arith.addf %s, %p : f64
    affine.yield %t : f64
  }
  return %sum : f64
}

func.func @dot_gradient(%a: !Strided, %b: !Strided) -> tensor<?xf64> {
  %d = ad.gradient @dot(%a, %b) wrt [0] : (!Strided, !Strided) -> tensor<?xf64>
  return %d : tensor<?xf64>
}

// It writes `to`, and then reads `from`.
func.func @relay(%x: f64, %to: !Strided, %from: !Strided) -> f64 {
  %square = arith.mulf %x, %x : f64
  affine.store %square, %to[1] : !Strided
  %y = affine.load %from[0] : !Strided
  return %y : f64
}

func.func @relay_slope(%x: f64, %to: !Strided, %from: !Strided) -> f64 {
  %d = ad.gradient @relay(%x, %to, %from) wrt [0] : (f64, !Strided, !Strided) -> f64
  return %d : f64
}

func.func @scale(%s: !Scaled) -> memref<2xf64> {
  %by = agg.get %s["by"] : !Scaled -> f64
  %values = agg.get %s["values"] : !Scaled -> memref<2xf64>
  %x = affine.load %values[1] : memref<2xf64>
  %y = arith.mulf %x, %by : f64
  affine.store %y, %values[1] : memref<2xf64>
  return %values : memref<2xf64>
}

func.func private @callers_own(!Strided) -> f64

func.func @pass_on(%m: !Strided) -> f64 {
  %y = call @callers_own(%m) : (!Strided) -> f64
  return %y : f64
}

func.func @filled(%x: f32, %rows: index) -> memref<?x3xf32> {
  %m = memref.alloc(%rows) : memref<?x3xf32>
  linalg.fill ins(%x : f32) outs(%m : memref<?x3xf32>)
  return %m : memref<?x3xf32>
}

func.func private @squares(%t: tensor<2xf64>) -> tensor<2xf64> {
  %s = arith.mulf %t, %t : tensor<2xf64>
  return %s : tensor<2xf64>
}

func.func @squares_vjp(%t: tensor<2xf64>, %seed: tensor<2xf64>) -> tensor<2xf64> {
  %s, %d = ad.vjp @squares(%t) wrt [0] seed(%seed)
    : (tensor<2xf64>, tensor<2xf64>) -> (tensor<2xf64>, tensor<2xf64>)
  return %d : tensor<2xf64>
}

func.func @same_and_changed(%t: tensor<2xf64>, %x: f64) -> (tensor<2xf64>, tensor<2xf64>) {
  %c0 = arith.constant 0 : index
  %u = tensor.insert %x into %t[%c0] : tensor<2xf64>
  return %t, %u : tensor<2xf64>, tensor<2xf64>
}
