// Written globals, atomic updates, function values and the `index` dialect, together.

memref.global "private" @weights : memref<2xf32> = dense<[1.5, -0.5]>
memref.global "private" @scratch : memref<f32> = uninitialized

func.func private @remember(%x: f32) -> f32 {
  %weights = memref.get_global @weights : memref<2xf32>
  %seven = index.constant 7
  %two = index.constant 2
  %i = index.remu %seven, %two
  %old = memref.atomic_rmw addf %x, %weights[%i] : (f32, memref<2xf32>) -> f32
  return %old : f32
}

func.func private @twice(%g: (f32) -> f32, %x: f32) -> f32 {
  %once = func.call_indirect %g(%x) : (f32) -> f32
  %bent = math.sin %once : f32
  %again = func.call_indirect %g(%bent) : (f32) -> f32
  return %again : f32
}

func.func private @deposit(%x: f32) {
  %scratch = memref.get_global @scratch : memref<f32>
  %old = memref.atomic_rmw addf %x, %scratch[] : (f32, memref<f32>) -> f32
  return
}

func.func @f(%x: f32) -> f32 {
  %zero = index.constant 0
  %one = index.constant 1
  %bits = index.sizeof
  %remember = func.constant @remember : (f32) -> f32
  %a = func.call @twice(%remember, %x) : ((f32) -> f32, f32) -> f32
  %scratch = memref.get_global @scratch : memref<f32>
  memref.store %a, %scratch[] : memref<f32>
  scf.parallel (%i) = (%zero) to (%bits) step (%one) {
    %half = index.shru %bits, %one
    %offset = index.sub %i, %half
    %is_low = index.cmp slt(%offset, %zero)
    %n = index.casts %offset : index to i32
    %count = arith.sitofp %n : i32 to f32
    %term = arith.select %is_low, %x, %count : f32
    func.call @deposit(%term) : (f32) -> ()
    scf.reduce
  }
  %weights = memref.get_global @weights : memref<2xf32>
  %w = memref.load %weights[%one] : memref<2xf32>
  %sum = memref.load %scratch[] : memref<f32>
  %r = arith.mulf %sum, %w : f32
  return %r : f32
}
