// The Python functions of test_twins.py, written in IR.
!Body = !agg.struct<@Body>
agg.struct @Body { x: f64, y: f64, nodiff mass: f64 }

// x² y k + mass
func.func @height(%p: !Body, %k: f64) -> f64 {
  %x = agg.get %p["x"] : !Body -> f64
  %y = agg.get %p["y"] : !Body -> f64
  %mass = agg.get %p["mass"] : !Body -> f64
  %xx = arith.mulf %x, %x : f64
  %xxy = arith.mulf %xx, %y : f64
  %xxyk = arith.mulf %xxy, %k : f64
  %sum = arith.addf %xxyk, %mass : f64
  func.return %sum : f64
}

// m[0, 1]² m[1, 1]
func.func @corner(%m: tensor<?x?xf64>, %n: i64) -> f64 {
  %0 = arith.constant 0 : index
  %1 = arith.constant 1 : index
  %a = tensor.extract %m[%0, %1] : tensor<?x?xf64>
  %b = tensor.extract %m[%1, %1] : tensor<?x?xf64>
  %aa = arith.mulf %a, %a : f64
  %aab = arith.mulf %aa, %b : f64
  func.return %aab : f64
}

// x³ y
func.func @bowl(%x: f64, %y: f64) -> f64 {
  %xx = arith.mulf %x, %x : f64
  %xxx = arith.mulf %xx, %x : f64
  %xxxy = arith.mulf %xxx, %y : f64
  func.return %xxxy : f64
}
