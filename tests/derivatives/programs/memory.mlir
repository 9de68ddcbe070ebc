// Functions that read and write memory.

!Vector = memref<?xf64>
!Strided = memref<?xf64, strided<[?], offset: ?>>
!Odd = memref<2xf64, strided<[2], offset: 1>>
!Even = memref<2xf64, strided<[2]>>
!Node = !agg.struct<@Node>
!Pair = !agg.struct<@Pair>

agg.struct @Node { value: f64, visits: memref<1xi64>, children: memref<?x!Node> }
agg.struct @Pair { a: !Vector, nodiff b: !Vector }

// Multiplies each element of `out` by that of `in`, and gives the sum of the products.
func.func @scale(%out: !Vector, %in: !Vector) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f64
  %n = memref.dim %out, %c0 : !Vector
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%s = %zero) -> (f64) {
    %a = memref.load %out[%i] : !Vector
    %b = memref.load %in[%i] : !Vector
    %p = arith.mulf %a, %b : f64
    memref.store %p, %out[%i] : !Vector
    %t = arith.addf %s, %p : f64
    scf.yield %t : f64
  }
  func.return %r : f64
}

func.func @scaled(%out: !Vector, %in: !Vector) -> !Vector {
  %ignored = func.call @scale(%out, %in) : (!Vector, !Vector) -> f64
  func.return %out : !Vector
}

func.func @scale_pair(%p: !Pair) -> f64 {
  %a = agg.get %p["a"] : !Pair -> !Vector
  %b = agg.get %p["b"] : !Pair -> !Vector
  %r = func.call @scale(%a, %b) : (!Vector, !Vector) -> f64
  func.return %r : f64
}

func.func @first_product(%a: !Strided, %b: !Strided) -> f64 {
  %c0 = arith.constant 0 : index
  %x = memref.load %a[%c0] : !Strided
  %y = memref.load %b[%c0] : !Strided
  %r = arith.mulf %x, %y : f64
  func.return %r : f64
}

// value * (1 + the weights of the children). It counts its visits.
func.func @weigh(%node: !Node) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %one = arith.constant 1.0 : f64
  %visits = agg.get %node["visits"] : !Node -> memref<1xi64>
  %before = memref.load %visits[%c0] : memref<1xi64>
  %step = arith.constant 1 : i64
  %after = arith.addi %before, %step : i64
  memref.store %after, %visits[%c0] : memref<1xi64>
  %children = agg.get %node["children"] : !Node -> memref<?x!Node>
  %n = memref.dim %children, %c0 : memref<?x!Node>
  %sum = scf.for %i = %c0 to %n step %c1 iter_args(%s = %one) -> (f64) {
    %child = memref.load %children[%i] : memref<?x!Node>
    %w = func.call @weigh(%child) : (!Node) -> f64
    %t = arith.addf %s, %w : f64
    scf.yield %t : f64
  }
  %value = agg.get %node["value"] : !Node -> f64
  %r = arith.mulf %value, %sum : f64
  func.return %r : f64
}

// Stores x * x through `a`, then reads `b`.
func.func @relay(%x: f64, %a: !Vector, %b: !Vector) -> (f64, f64) {
  %c0 = arith.constant 0 : index
  %old = memref.load %a[%c0] : !Vector
  %square = arith.mulf %x, %x : f64
  %new = arith.mulf %square, %old : f64
  memref.store %new, %a[%c0] : !Vector
  %seen = memref.load %b[%c0] : !Vector
  func.return %seen, %square : f64, f64
}

func.func @relay_aliased(%x: f64, %m: !Vector) -> tuple<f64, f64> {
  %d = ad.gradient @relay(%x, %m, %m) wrt ["x"] : (f64, !Vector, !Vector) -> tuple<f64, f64>
  func.return %d : tuple<f64, f64>
}

func.func @overlap_read(%m: !Vector) -> tensor<?xf64> {
  %view = memref.cast %m : !Vector to !Strided
  %d = ad.gradient @first_product(%view, %view) wrt ["a"] : (!Strided, !Strided) -> tensor<?xf64>
  func.return %d : tensor<?xf64>
}

func.func @overlap_written(%m: !Vector) -> tensor<?xf64> {
  %d = ad.gradient @scale(%m, %m) wrt ["in"] : (!Vector, !Vector) -> tensor<?xf64>
  func.return %d : tensor<?xf64>
}

func.func @overlap_within(%m: !Vector) -> f64 {
  %p = agg.make(%m, %m) : (!Vector, !Vector) -> !Pair
  %d = ad.gradient @scale_pair(%p) wrt ["p.a[0]"] : (!Pair) -> f64
  func.return %d : f64
}

func.func @fold_odd(%odd: !Odd, %even: !Even) -> f64 {
  %c1 = arith.constant 1 : index
  %a = memref.load %odd[%c1] : !Odd
  %b = memref.load %even[%c1] : !Even
  %p = arith.mulf %a, %b : f64
  memref.store %p, %odd[%c1] : !Odd
  func.return %p : f64
}

// Views of one buffer that interleave do not overlap.
func.func @interleaved(%m: memref<4xf64>) -> (tensor<2xf64>, tensor<2xf64>) {
  %odd = memref.subview %m[1][2][2] : memref<4xf64> to !Odd
  %even = memref.subview %m[0][2][2] : memref<4xf64> to !Even
  %d, %e = ad.gradient @fold_odd(%odd, %even) wrt [0, 1] : (!Odd, !Even) -> (tensor<2xf64>, tensor<2xf64>)
  func.return %d, %e : tensor<2xf64>, tensor<2xf64>
}

// The second gradient sees the memory that the first has left.
func.func @twice(%out: !Vector, %in: !Vector) -> tensor<?xf64> {
  %first = ad.differentiate @scale(%out, %in) wrt ["out"] : (!Vector, !Vector) -> tensor<?xf64>
  %second = ad.gradient @scale(%out, %in) wrt ["in"] : (!Vector, !Vector) -> tensor<?xf64>
  func.return %second : tensor<?xf64>
}

func.func @cube_first(%m: !Vector) -> f64 {
  %c0 = arith.constant 0 : index
  %x = memref.load %m[%c0] : !Vector
  %square = arith.mulf %x, %x : f64
  %r = arith.mulf %square, %x : f64
  func.return %r : f64
}

// Each gradient borrows memory that is overwritten right after it.
func.func @descend(%m: !Vector, %steps: index) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %steps step %c1 {
    %d = ad.gradient @cube_first(%m) wrt [0] : (!Vector) -> tensor<?xf64>
    %slope = tensor.extract %d[%c0] : tensor<?xf64>
    %x = memref.load %m[%c0] : !Vector
    %next = arith.subf %x, %slope : f64
    memref.store %next, %m[%c0] : !Vector
  }
  %r = memref.load %m[%c0] : !Vector
  func.return %r : f64
}

func.func @ragged(%rows: memref<?x!Vector>) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %first = memref.load %rows[%c0] : memref<?x!Vector>
  %second = memref.load %rows[%c1] : memref<?x!Vector>
  memref.store %first, %rows[%c1] : memref<?x!Vector>
  %r = func.call @scale(%first, %second) : (!Vector, !Vector) -> f64
  func.return %r : f64
}
