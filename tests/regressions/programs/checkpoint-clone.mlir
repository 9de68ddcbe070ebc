// In the second run of a checkpoint, shadows already hold cotangents. A copy of memory that an inner
// derivative makes must not inherit them.

!Cell = memref<1xf64>

// Sets b to a b, and gives that.
func.func private @scale(%a: !Cell, %b: !Cell) -> f64 {
  %c0 = arith.constant 0 : index
  %x = memref.load %a[%c0] : !Cell
  %y = memref.load %b[%c0] : !Cell
  %r = arith.mulf %x, %y : f64
  memref.store %r, %b[%c0] : !Cell
  func.return %r : f64
}

// Doubles b, and gives the old b.
func.func private @slope(%b: !Cell) -> f64 attributes {ad.checkpoint} {
  %c0 = arith.constant 0 : index
  %two = arith.constant 2.0 : f64
  %a = memref.alloc() : !Cell
  memref.store %two, %a[%c0] : !Cell
  %d = ad.gradient @scale(%a, %b) wrt [0] : (!Cell, !Cell) -> tensor<1xf64>
  %r = tensor.extract %d[%c0] : tensor<1xf64>
  func.return %r : f64
}

// x + 2 x
// CASE: --entry thrice --gradient x --args '[5]'
// GIVES: 3
func.func @thrice(%x: f64) -> f64 {
  %c0 = arith.constant 0 : index
  %b = memref.alloc() : !Cell
  memref.store %x, %b[%c0] : !Cell
  %old = func.call @slope(%b) : (!Cell) -> f64
  %new = memref.load %b[%c0] : !Cell
  %r = arith.addf %old, %new : f64
  func.return %r : f64
}
