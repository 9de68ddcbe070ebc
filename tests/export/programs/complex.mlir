!Complex = !agg.struct<@ComplexNumber>

agg.struct @ComplexNumber { real: f64, im: f64 }

func.func @norm(%c: !Complex) -> f64 {
  %re = agg.get %c["real"] : !Complex -> f64
  %im = agg.get %c["im"] : !Complex -> f64
  %re2 = arith.mulf %re, %re : f64
  %im2 = arith.mulf %im, %im : f64
  %r = arith.addf %re2, %im2 : f64
  func.return %r : f64
}
