!V = tensor<?xf64>
!M = tensor<?x?xf64>

func.func @chain(%a: !M, %b: !M) -> !M {
  %e = math.exp %a : !M
  %p = arith.mulf %e, %e : !M
  %big = arith.cmpf ogt, %a, %b : !M
  %r = arith.select %big, %p, %b : tensor<?x?xi1>, !M
  return %r : !M
}

func.func @casts(%a: tensor<?xi32>, %b: tensor<?xi32>) -> (!V, tensor<?xi1>) {
  %q = arith.floordivsi %a, %b : tensor<?xi32>
  %wide = arith.extsi %q : tensor<?xi32> to tensor<?xi64>
  %narrow = arith.sitofp %wide : tensor<?xi64> to tensor<?xf32>
  %r = arith.extf %narrow : tensor<?xf32> to !V
  %less = arith.cmpi slt, %a, %b : tensor<?xi32>
  return %r, %less : !V, tensor<?xi1>
}

func.func @special(%x: !V) -> (tensor<?xi1>, tensor<?xi1>, tensor<?xi1>) {
  %nan = math.isnan %x : !V
  %infinite = math.isinf %x : !V
  %finite = math.isfinite %x : !V
  return %nan, %infinite, %finite : tensor<?xi1>, tensor<?xi1>, tensor<?xi1>
}

func.func @rare(%x: tensor<3xf64>) -> (tensor<3xf64>, tensor<3xf64>, tensor<3xf64>, tensor<3xf64>) {
  %low = arith.constant dense<-0.5> : tensor<3xf64>
  %high = arith.constant dense<[0.25, 0.5, 0.75]> : tensor<3xf64>
  %sin, %cos = math.sincos %x : tensor<3xf64>
  %clamped = math.clampf %x to [%low, %high] : tensor<3xf64>
  %rest = arith.remf %x, %high : tensor<3xf64>
  return %sin, %cos, %clamped, %rest : tensor<3xf64>, tensor<3xf64>, tensor<3xf64>, tensor<3xf64>
}

func.func @table(%m: index, %n: index) -> (tensor<?x?xindex>, index) {
  %t = tensor.generate %m, %n {
  ^bb0(%i: index, %j: index):
    %k = arith.muli %i, %j : index
    tensor.yield %k : index
  } : tensor<?x?xindex>
  %rank = tensor.rank %t : tensor<?x?xindex>
  return %t, %rank : tensor<?x?xindex>, index
}

func.func @size(%a: !M, %axis: index) -> index {
  %n = tensor.dim %a, %axis : !M
  return %n : index
}

// The original must not see the insert.
func.func @set(%a: !M, %i: index, %j: index, %x: f64) -> (!M, f64) {
  %b = tensor.insert %x into %a[%i, %j] : !M
  %old = tensor.extract %a[%i, %j] : !M
  return %b, %old : !M, f64
}

func.func @slice(%a: !V, %offset: index, %size: index, %stride: index) -> !V {
  %s = tensor.extract_slice %a[%offset] [%size] [%stride] : !V to !V
  return %s : !V
}

func.func @column(%a: tensor<3x4xf64>, %j: index) -> tensor<3xf64> {
  %s = tensor.extract_slice %a[0, %j] [3, 1] [1, 1] : tensor<3x4xf64> to tensor<3xf64>
  %r = arith.negf %s : tensor<3xf64>
  return %r : tensor<3xf64>
}

func.func @shift(%a: tensor<3x4xf64>, %row: index) -> tensor<3x4xf64> {
  %s = tensor.extract_slice %a[0, 0] [1, 3] [1, 1] : tensor<3x4xf64> to tensor<3xf64>
  %r = tensor.insert_slice %s into %a[%row, 1] [1, 3] [1, 1] : tensor<3xf64> into tensor<3x4xf64>
  return %r : tensor<3x4xf64>
}

func.func @beside(%a: !M, %b: !M) -> !M {
  %n = arith.negf %b : !M
  %r = tensor.concat dim(1) %a, %n, %a : (!M, !M, !M) -> !M
  return %r : !M
}

func.func @padded(%a: !M, %n: index, %x: f64) -> !M {
  %r = tensor.pad %a low[1, %n] high[0, 2] {
  ^bb0(%i: index, %j: index):
    tensor.yield %x : f64
  } : !M to !M
  return %r : !M
}

func.func @regroup(%a: !M, %m: index, %n: index) -> (!M, !M) {
  %flat = tensor.collapse_shape %a [[0, 1]] : !M into !V
  %first = tensor.expand_shape %flat [[0, 1]] output_shape [%m, %n] : !V into !M
  %shape = tensor.from_elements %n, %m : tensor<2xindex>
  %second = tensor.reshape %a(%shape) : (!M, tensor<2xindex>) -> !M
  return %first, %second : !M, !M
}

func.func @triple(%a: !V) -> tensor<3xf64> {
  %r = tensor.cast %a : !V to tensor<3xf64>
  return %r : tensor<3xf64>
}

func.func @filled(%x: f64, %m: index, %n: index) -> (!M, !M) {
  %splat = tensor.splat %x[%m, %n] : !M
  %empty = tensor.empty(%m, %n) : !M
  return %splat, %empty : !M, !M
}

func.func private @double(%a: !V) -> !V {
  %r = arith.addf %a, %a : !V
  return %r : !V
}

func.func @helpers(%a: !V, %first: i1) -> !V {
  %two = func.call @double(%a) : (!V) -> !V
  %four = func.call @double(%two) : (!V) -> !V
  %r = arith.select %first, %two, %four : !V
  return %r : !V
}

// Only a size that is written as 1 may be dropped.
func.func @strip(%a: tensor<2x3x4xf64>) -> tensor<?x3xf64> {
  %c1 = arith.constant 1 : index
  %s = tensor.extract_slice %a[1, 0, 2] [%c1, 3, 1] [1, 1, 1] : tensor<2x3x4xf64> to tensor<?x3xf64>
  return %s : tensor<?x3xf64>
}

func.func @mark(%i: index) -> tensor<3xi1> {
  %true = arith.constant true
  %flags = arith.constant dense<[false, true, false]> : tensor<3xi1>
  %r = tensor.insert %true into %flags[%i] : tensor<3xi1>
  return %r : tensor<3xi1>
}

func.func @fourfold(%x: f64, %n: index) -> !V {
  %part = tensor.splat %x[%n] : !V
  %r = tensor.concat dim(0) %part, %part, %part, %part : (!V, !V, !V, !V) -> !V
  return %r : !V
}

func.func @powers(%a: tensor<?xi32>, %b: tensor<?xi32>) -> tensor<?xi32> {
  %r = math.ipowi %a, %b : tensor<?xi32>
  return %r : tensor<?xi32>
}

func.func @framed(%s: tensor<f64>, %n: index, %x: f64) -> tensor<1x3xf64> {
  %cell = tensor.expand_shape %s [] output_shape [1, 1] : tensor<f64> into tensor<1x1xf64>
  %r = tensor.pad %cell low[0, %n] high[0, 1] {
  ^bb0(%i: index, %j: index):
    tensor.yield %x : f64
  } : tensor<1x1xf64> to tensor<1x3xf64>
  return %r : tensor<1x3xf64>
}

func.func @repeated(%t: tensor<?x?xf64>, %n: index, %stride: index) -> tensor<?x?xf64> {
  %r = tensor.extract_slice %t[0, 0] [%n, %n] [%stride, %stride] : tensor<?x?xf64> to tensor<?x?xf64>
  return %r : tensor<?x?xf64>
}

func.func @cube(%a: index, %b: index) -> tensor<?x?x?xf64> {
  %r = tensor.empty(%a, %b, %b) : tensor<?x?x?xf64>
  return %r : tensor<?x?x?xf64>
}

func.func @signs_of_nan(%x: f64) -> (f64, f64) {
  %plus = arith.constant 0x7FF8000000000000 : f64
  %minus = arith.constant 0xFFF8000000000000 : f64
  %a = math.copysign %x, %plus : f64
  %b = math.copysign %x, %minus : f64
  return %a, %b : f64, f64
}
