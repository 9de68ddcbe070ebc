!V = memref<?xf64>
!T = tensor<?xf64>

func.func private @c_sin(!V {bufferization.access = "read"}, !V {bufferization.access = "write"})
  attributes {llvm.emit_c_interface}

ad.rule @c_sin { jvp = @sin_jvp, vjp = @sin_vjp }

func.func private @cosines(%x: !V) -> !T {
  %c0 = arith.constant 0 : index
  %n = memref.dim %x, %c0 : !V
  %right = arith.constant 1.5707963267948966 : f64
  %rights = tensor.splat %right[%n] : !T
  %t = bufferization.to_tensor %x : !V to !T
  %shifted = arith.addf %t, %rights : !T
  %angles = bufferization.to_buffer %shifted : !T to !V
  %y = memref.alloc(%n) : !V
  func.call @c_sin(%angles, %y) : (!V, !V) -> ()
  %cosines = bufferization.to_tensor %y : !V to !T
  func.return %cosines : !T
}

func.func private @sin_jvp(%x: !V, %y: !V, %dx: !T, %old: !T) -> !T {
  func.call @c_sin(%x, %y) : (!V, !V) -> ()
  %cosines = func.call @cosines(%x) : (!V) -> !T
  %dy = arith.mulf %cosines, %dx : !T
  func.return %dy : !T
}

func.func private @sin_vjp(%x: !V, %y: !V, %seed: !T) -> (!T, !T) {
  %cosines = func.call @cosines(%x) : (!V) -> !T
  %dx = arith.mulf %cosines, %seed : !T
  %none = ad.zero(%y) : (!V) -> !T
  func.return %dx, %none : !T, !T
}

// x * sin(x), where the sine overwrites a float that varies and is still needed.
func.func @wave(%x: f64) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %in = memref.alloc(%c1) : !V
  %out = memref.alloc(%c1) : !V
  memref.store %x, %in[%c0] : !V
  memref.copy %in, %out : !V to !V
  %before = memref.load %out[%c0] : !V
  func.call @c_sin(%in, %out) : (!V, !V) -> ()
  %after = memref.load %out[%c0] : !V
  %y = arith.mulf %before, %after : f64
  func.return %y : f64
}

func.func @wave_reverse(%x: f64) -> f64 {
  %d = ad.gradient @wave(%x) wrt [0] : (f64) -> f64
  func.return %d : f64
}

func.func @wave_forward(%x: f64) -> f64 {
  %d = ad.differentiate @wave(%x) wrt [0] : (f64) -> f64
  func.return %d : f64
}

func.func @in_place(%x: f64) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %m = memref.alloc(%c1) : !V
  memref.store %x, %m[%c0] : !V
  func.call @c_sin(%m, %m) : (!V, !V) -> ()
  %y = memref.load %m[%c0] : !V
  func.return %y : f64
}
