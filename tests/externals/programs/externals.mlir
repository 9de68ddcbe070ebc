!V = memref<?xf64>
!S = memref<?xf64, strided<[?], offset: ?>>
!T = tensor<?xf64>
!Flipped = memref<2x3xf64, strided<[?, ?], offset: ?>>
!Item = !agg.struct<@Item>
agg.struct @Item { weight: f32, count: i16 }

func.func private @c_exp(!V {bufferization.access = "read"}) -> !V attributes {llvm.emit_c_interface}
func.func private @c_twice(!S {bufferization.access = "read"}, !S {bufferization.access = "write"})
  attributes {llvm.emit_c_interface, fn.pure}
func.func private @c_flipped() -> (i8, !Flipped, f32) attributes {llvm.emit_c_interface}
func.func private @c_same(!V) -> !V attributes {llvm.emit_c_interface}
func.func private @c_count(memref<?x!Item>) attributes {llvm.emit_c_interface}
func.func private @c_last(!S {bufferization.access = "read"}) -> f64
func.func private @ramp(i32 {fn.by_reference}, f64 {fn.by_reference}, !V)
  attributes {llvm.bareptr, fn.pure, fn.symbol = "c_ramp"}
func.func private @c_tick() -> i64

ad.rule @c_exp { jvp = @exp_jvp }

func.func private @exp_jvp(%x: !V, %dx: !T) -> (!V, !T) {
  %y = func.call @c_exp(%x) : (!V) -> !V
  %t = bufferization.to_tensor %y : !V to !T
  %dy = arith.mulf %t, %dx : !T
  func.return %y, %dy : !V, !T
}

// exp(x * x)
func.func @bell(%x: f64) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %m = memref.alloc(%c1) : !V
  %xx = arith.mulf %x, %x : f64
  memref.store %xx, %m[%c0] : !V
  %e = func.call @c_exp(%m) : (!V) -> !V
  %y = memref.load %e[%c0] : !V
  func.return %y : f64
}

func.func @bell_1(%x: f64) -> f64 {
  %d = ad.gradient @bell(%x) wrt [0] : (f64) -> f64
  func.return %d : f64
}

func.func @bell_2(%x: f64) -> f64 {
  %d = ad.differentiate @bell_1(%x) wrt [0] : (f64) -> f64
  func.return %d : f64
}

func.func @bell_3(%x: f64) -> f64 {
  %d = ad.gradient @bell_2(%x) wrt [0] : (f64) -> f64
  func.return %d : f64
}

// Doubles the odd elements of (0, x, 2x, 3x) into the even ones, between two loads of one of them.
func.func @views(%x: f64) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c4 = arith.constant 4 : index
  %n = arith.constant 4 : i32
  %m = memref.alloc(%c4) : !V
  func.call @ramp(%n, %x, %m) : (i32, f64, !V) -> ()
  %even = memref.subview %m[%c0] [%c2] [%c2] : !V to !S
  %odd = memref.subview %m[%c1] [%c2] [%c2] : !V to !S
  %before = memref.load %m[%c2] : !V
  func.call @c_twice(%odd, %even) : (!S, !S) -> ()
  %after = memref.load %m[%c2] : !V
  %last = func.call @c_last(%odd) : (!S) -> f64
  %change = arith.subf %after, %before : f64
  %y = arith.mulf %change, %last : f64
  func.return %y : f64
}

func.func @flipped() -> (i8, !Flipped, f32) {
  %tag, %m, %half = func.call @c_flipped() : () -> (i8, !Flipped, f32)
  func.return %tag, %m, %half : i8, !Flipped, f32
}

func.func @same(%m: !V) -> !V {
  %r = func.call @c_same(%m) : (!V) -> !V
  func.return %r : !V
}

func.func @count(%items: memref<?x!Item>) -> memref<?x!Item> {
  func.call @c_count(%items) : (memref<?x!Item>) -> ()
  func.return %items : memref<?x!Item>
}

func.func @ticks_between() -> i64 {
  %first = func.call @c_tick() : () -> i64
  %unused = func.call @c_tick() : () -> i64
  %last = func.call @c_tick() : () -> i64
  %between = arith.subi %last, %first : i64
  func.return %between : i64
}

// The product of (x + k) for k = 0, 1, 2, where C supplies each k in a new array.
func.func private @rising(%x: f64) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %n = arith.constant 3 : i32
  %one = arith.constant 1.0 : f64
  %count = func.call @ticks_between() : () -> i64
  %last = arith.index_cast %count : i64 to index
  %end = arith.addi %last, %c1 : index
  %p = scf.for %i = %c0 to %end step %c1 iter_args(%q = %one) -> (f64) {
    %ks = memref.alloc(%end) : !V
    %xs = memref.alloc(%end) : !V
    func.call @ramp(%n, %one, %ks) : (i32, f64, !V) -> ()
    memref.store %x, %xs[%i] : !V
    %next = scf.for %j = %c0 to %end step %c1 iter_args(%s = %q) -> (f64) {
      %k = memref.load %ks[%j] : !V
      %v = memref.load %xs[%j] : !V
      %sum = arith.addf %k, %v : f64
      %is_own = arith.cmpi eq, %i, %j : index
      %factor = arith.select %is_own, %sum, %one : f64
      %t = arith.mulf %s, %factor : f64
      scf.yield %t : f64
    }
    scf.yield %next : f64
  }
  func.return %p : f64
}

func.func @rising_1(%x: f64) -> f64 {
  %d = ad.gradient @rising(%x) wrt [0] : (f64) -> f64
  func.return %d : f64
}
