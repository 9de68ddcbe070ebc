func.func @growth(%x: f64) -> f64 {
  %y = ext.growth(%x) {rate = 2.0 : f64} : (f64) -> f64
  func.return %y : f64
}

func.func @slope(%x: f64) -> f64 {
  %d = ad.gradient @growth(%x) wrt [0] : (f64) -> f64
  func.return %d : f64
}

func.func @curvature(%x: f64) -> f64 {
  %d = ad.differentiate @slope(%x) wrt [0] : (f64) -> f64
  func.return %d : f64
}

// The sum of (k * exp(x / 2))².
func.func @tensors(%x: tensor<?xf64>, %k: f64) -> f64 {
  %y = ext.growth(%x) {rate = 0.5 : f64} : (tensor<?xf64>) -> tensor<?xf64>
  %z = ext.times(%k, %y) : (f64, tensor<?xf64>) -> tensor<?xf64>
  %sum = ext.norm(%z) : (tensor<?xf64>) -> f64
  func.return %sum : f64
}

func.func @narrow(%x: tensor<2xf32>, %k: f32) -> tensor<2xf32> {
  %y = ext.growth(%x) {rate = 1.0 : f64} : (tensor<2xf32>) -> tensor<2xf32>
  %z = ext.times(%k, %y) : (f32, tensor<2xf32>) -> tensor<2xf32>
  func.return %z : tensor<2xf32>
}

func.func @round(%x: f64) -> f64 {
  %y = ext.round(%x) : (f64) -> f64
  func.return %y : f64
}

func.func @round_slope(%x: f64) -> f64 {
  %d = ad.gradient @round(%x) wrt [0] : (f64) -> f64
  func.return %d : f64
}

func.func @gamma(%x: tensor<2xf64>) -> tensor<2xf64> {
  %y = ext.gamma(%x) : (tensor<2xf64>) -> tensor<2xf64>
  func.return %y : tensor<2xf64>
}

func.func @opaque_factor(%x: f64, %k: f64) -> f64 {
  %a = ext.opaque(%k) : (f64) -> f64
  %y = arith.mulf %x, %a : f64
  func.return %y : f64
}

// x + exp(x) + exp(exp(x)).
func.func @iterated(%x: f64) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %last, %total = scf.for %i = %c0 to %c2 step %c1 iter_args(%v = %x, %sum = %x) -> (f64, f64) {
    %next = ext.growth(%v) {rate = 1.0 : f64} : (f64) -> f64
    %more = arith.addf %sum, %next : f64
    scf.yield %next, %more : f64, f64
  } {ad.checkpoint}
  func.return %total : f64
}

func.func @mapped(%x: tensor<2xf64>) -> tensor<2xf64> {
  %y = linalg.map ins(%x : tensor<2xf64>) outs(%x : tensor<2xf64>) (%v: f64, %unused: f64) {
    %w = ext.growth(%v) {rate = 2.0 : f64} : (f64) -> f64
    linalg.yield %w : f64
  }
  func.return %y : tensor<2xf64>
}
