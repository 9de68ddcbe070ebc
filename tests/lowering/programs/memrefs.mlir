!V = memref<?xf64>
!M = memref<?x?xf64>
!Strided = memref<?xf64, strided<[?], offset: ?>>
!Window = memref<?x?xf64, strided<[?, ?], offset: ?>>
!Corner = memref<?x?xf64, strided<[?, ?]>>

memref.global "private" constant @primes : memref<4xi64> = dense<[2, 3, 5, 7]>

func.func @prime(%i: index) -> i64 {
  %primes = memref.get_global @primes : memref<4xi64>
  %p = memref.load %primes[%i] : memref<4xi64>
  return %p : i64
}

func.func @zeros(%m: index, %n: index) -> tensor<?x?xf64> {
  %a = memref.alloc(%m, %n) : !M
  %t = bufferization.to_tensor %a : !M to tensor<?x?xf64>
  memref.dealloc %a : !M
  return %t : tensor<?x?xf64>
}

func.func @move(%a: !V, %from: index, %to: index, %n: index, %stride: index) -> !V {
  %source = memref.subview %a[%from] [%n] [%stride] : !V to !Strided
  %target = memref.subview %a[%to] [%n] [1] : !V to memref<?xf64, strided<[1], offset: ?>>
  memref.copy %source, %target : !Strided to memref<?xf64, strided<[1], offset: ?>>
  return %a : !V
}

func.func @transposed(%a: !M) -> tensor<?x?xf64> {
  %view = memref.transpose %a (i, j) -> (j, i) : !M to memref<?x?xf64, strided<[1, ?]>>
  %any = memref.cast %view : memref<?x?xf64, strided<[1, ?]>> to !Window
  %t = bufferization.to_tensor %any : !Window to tensor<?x?xf64>
  return %t : tensor<?x?xf64>
}

func.func @window(%a: !V, %offset: index, %n: index, %stride: index) -> tensor<?xf64> {
  %base, %start, %size, %step = memref.extract_strided_metadata %a
      : !V -> memref<f64>, index, index, index
  %at = arith.addi %start, %offset : index
  %view = memref.reinterpret_cast %base to offset: [%at], sizes: [%n], strides: [%stride]
      : memref<f64> to !Strided
  %t = bufferization.to_tensor %view : !Strided to tensor<?xf64>
  return %t : tensor<?xf64>
}

func.func @fold_rows(%a: !M, %rows: index) -> tensor<?x2xf64> {
  %flat = memref.collapse_shape %a [[0, 1]] : !M into !V
  %pairs = memref.expand_shape %flat [[0, 1]] output_shape [%rows, 2] : !V into memref<?x2xf64>
  %t = bufferization.to_tensor %pairs : memref<?x2xf64> to tensor<?x2xf64>
  return %t : tensor<?x2xf64>
}

func.func @flatten_part(%a: !M, %m: index, %n: index, %stride: index) -> tensor<?xf64> {
  %part = memref.subview %a[0, 0] [%m, %n] [%stride, %stride] : !M to !Corner
  %flat = memref.collapse_shape %part [[0, 1]] : !Corner into memref<?xf64, strided<[?]>>
  %t = bufferization.to_tensor %flat : memref<?xf64, strided<[?]>> to tensor<?xf64>
  return %t : tensor<?xf64>
}

func.func @resize(%t: tensor<?xf64>, %n: index) -> !V {
  %a = bufferization.to_buffer %t : tensor<?xf64> to !V
  %b = memref.realloc %a(%n) : !V to !V
  return %b : !V
}

// Neither the tensor nor the sum may see the store.
func.func @snapshot(%a: !V, %x: f64) -> (tensor<?xf64>, tensor<?xf64>) {
  %c0 = arith.constant 0 : index
  %n = memref.dim %a, %c0 : !V
  %t = bufferization.to_tensor %a : !V to tensor<?xf64>
  %twice = arith.addf %t, %t : tensor<?xf64>
  %copy = tensor.generate %n {
  ^bb0(%i: index):
    %item = memref.load %a[%i] : !V
    tensor.yield %item : f64
  } : tensor<?xf64>
  memref.store %x, %a[%c0] : !V
  %thrice = arith.addf %twice, %copy : tensor<?xf64>
  %after = bufferization.to_tensor %a : !V to tensor<?xf64>
  return %thrice, %after : tensor<?xf64>, tensor<?xf64>
}

func.func @thawed(%t: tensor<?xf64>, %x: f64) -> (tensor<?xf64>, !V) {
  %c0 = arith.constant 0 : index
  %a = bufferization.to_buffer %t : tensor<?xf64> to !V
  memref.store %x, %a[%c0] : !V
  return %t, %a : tensor<?xf64>, !V
}

func.func @cell(%x: f64) -> f64 {
  %cell = memref.alloca() : memref<f64>
  memref.store %x, %cell[] : memref<f64>
  %y = memref.load %cell[] : memref<f64>
  return %y : f64
}

func.func @bump_base(%a: !V, %x: f64) -> f64 {
  %base, %start, %size, %step = memref.extract_strided_metadata %a
      : !V -> memref<f64>, index, index, index
  %old = memref.load %base[] : memref<f64>
  %new = arith.addf %old, %x : f64
  memref.store %new, %base[] : memref<f64>
  return %new : f64
}

!Spaced = memref<2xf64, strided<[2], offset: 1>>
!Anywhere = memref<2xf64, strided<[?], offset: ?>>

func.func @spaced_clone(%a: !V) -> (index, index, tensor<2xf64>) {
  %view = memref.subview %a[1] [2] [2] : !V to !Spaced
  %clone = bufferization.clone %view : !Spaced to !Spaced
  %any = memref.cast %clone : !Spaced to !Anywhere
  %base, %start, %size, %step = memref.extract_strided_metadata %any
      : !Anywhere -> memref<f64>, index, index, index
  %t = bufferization.to_tensor %any : !Anywhere to tensor<2xf64>
  return %start, %step, %t : index, index, tensor<2xf64>
}
