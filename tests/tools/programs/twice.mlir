func.func @f(%x: f64) -> f64 {
  %r = my.twice %x
  func.return %r : f64
}
