// A tensor that is read after an insert keeps a cotangent of its own, even if the value read is
// never needed and the insert could therefore happen in place.

!V = tensor<?xf64>

// x + 10 y. A gradient needs none of its values.
// CASE: --entry old_and_new --gradient x,y --args '[2, 3, 4, 1, 2]'
// GIVES: [1, 10]
func.func @old_and_new(%x: f64, %y: f64, %n: index, %i: index, %j: index) -> f64 {
  %ten = arith.constant 10.0 : f64
  %splat = tensor.splat %x[%n] : !V
  %old = tensor.insert %x into %splat[%j] : !V
  %new = tensor.insert %y into %old[%i] : !V
  %a = tensor.extract %old[%i] : !V
  %b = tensor.extract %new[%i] : !V
  %r = math.fma %b, %ten, %a : f64
  func.return %r : f64
}

func.func private @both(%x: f64, %y: f64, %n: index, %i: index) -> (!V, !V) {
  %old = tensor.splat %x[%n] : !V
  %new = tensor.insert %y into %old[%i] : !V
  func.return %old, %new : !V, !V
}

// The same, where it is the second run of a checkpoint that does not need the old tensor.
// CASE: --entry checkpointed --gradient x,y --args '[2, 3, 4, 1]'
// GIVES: [3, 2]
func.func @checkpointed(%x: f64, %y: f64, %n: index, %i: index) -> f64 {
  %old, %new = func.call @both(%x, %y, %n, %i) {ad.checkpoint} : (f64, f64, index, index) -> (!V, !V)
  %a = tensor.extract %old[%i] : !V
  %b = tensor.extract %new[%i] : !V
  %r = arith.mulf %a, %b : f64
  func.return %r : f64
}

!Row = !agg.struct<@Row>
!Rows = tensor<?x!Row>

agg.struct @Row { items: tensor<2xf64> }

// x + 10 y again, where what is read from the old tensor is a pointer.
// CASE: --entry old_and_new_rows --gradient x,y --args '[2, 3, 4, 1, 2]'
// GIVES: [1, 10]
func.func @old_and_new_rows(%x: f64, %y: f64, %n: index, %i: index, %j: index) -> f64 {
  %c0 = arith.constant 0 : index
  %ten = arith.constant 10.0 : f64
  %xs = tensor.from_elements %x, %x : tensor<2xf64>
  %ys = tensor.from_elements %y, %y : tensor<2xf64>
  %first = agg.make(%xs) : (tensor<2xf64>) -> !Row
  %second = agg.make(%ys) : (tensor<2xf64>) -> !Row
  %splat = tensor.splat %first[%n] : !Rows
  %old = tensor.insert %first into %splat[%j] : !Rows
  %new = tensor.insert %second into %old[%i] : !Rows
  %old_row = tensor.extract %old[%i] : !Rows
  %new_row = tensor.extract %new[%i] : !Rows
  %old_items = agg.get %old_row["items"] : !Row -> tensor<2xf64>
  %new_items = agg.get %new_row["items"] : !Row -> tensor<2xf64>
  %a = tensor.extract %old_items[%c0] : tensor<2xf64>
  %b = tensor.extract %new_items[%c0] : tensor<2xf64>
  %r = math.fma %b, %ten, %a : f64
  func.return %r : f64
}
