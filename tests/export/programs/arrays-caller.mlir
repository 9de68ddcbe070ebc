// Plain MLIR that calls the functions of `arrays.mlir`, and stops at the first wrong answer.

!Strided = memref<?xf64, strided<[?], offset: ?>>

func.func private @dot(!Strided, !Strided) -> f64
func.func private @dot_gradient(!Strided, !Strided) -> memref<?xf64>
func.func private @relay_slope(f64, !Strided, !Strided) -> f64
func.func private @scale(f64, memref<2xf64>) -> memref<2xf64>
func.func private @pass_on(!Strided) -> f64
func.func private @filled(f32, index) -> memref<?x3xf32>
func.func private @squares_vjp(memref<2xf64>, memref<2xf64>) -> memref<2xf64>
func.func private @same_and_changed(memref<2xf64>, f64) -> (memref<2xf64>, memref<2xf64>)

memref.global "private" constant @counting : memref<4xf64> = dense<[1.0, 2.0, 3.0, 4.0]>
memref.global "private" constant @pair : memref<2xf64> = dense<[3.0, 4.0]>

func.func private @expect(%found: f64, %wanted: f64) {
  %same = arith.cmpf oeq, %found, %wanted : f64
  cf.assert %same, "wrong answer"
  return
}

func.func private @two_of(%m: memref<4xf64>, %offset: index, %stride: index) -> !Strided {
  %two = arith.constant 2 : index
  %view = memref.reinterpret_cast %m to offset: [%offset], sizes: [%two], strides: [%stride]
    : memref<4xf64> to !Strided
  return %view : !Strided
}

func.func @callers_own(%m: !Strided) -> f64 {
  %c1 = arith.constant 1 : index
  %second = memref.load %m[%c1] : !Strided
  return %second : f64
}

func.func @main() -> i32 {
  %back = arith.constant -1 : index
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %f0 = arith.constant 0.0 : f64
  %f3 = arith.constant 3.0 : f64
  %f4 = arith.constant 4.0 : f64
  %f6 = arith.constant 6.0 : f64
  %f9 = arith.constant 9.0 : f64
  %f12 = arith.constant 12.0 : f64
  %f13 = arith.constant 13.0 : f64
  %f32 = arith.constant 32.0 : f64
  %counting = memref.get_global @counting : memref<4xf64>
  %pair = memref.get_global @pair : memref<2xf64>

  // Overlapping views of read-only memory: (1, 3) and (4, 3).
  %odd = call @two_of(%counting, %c0, %c2) : (memref<4xf64>, index, index) -> !Strided
  %reversed = call @two_of(%counting, %c3, %back) : (memref<4xf64>, index, index) -> !Strided
  %dot = call @dot(%odd, %reversed) : (!Strided, !Strided) -> f64
  call @expect(%dot, %f13) : (f64, f64) -> ()
  %passed = call @pass_on(%reversed) : (!Strided) -> f64
  call @expect(%passed, %f3) : (f64, f64) -> ()
  %gradient = call @dot_gradient(%odd, %reversed) : (!Strided, !Strided) -> memref<?xf64>
  %by_first = memref.load %gradient[%c0] : memref<?xf64>
  call @expect(%by_first, %f4) : (f64, f64) -> ()
  memref.dealloc %gradient : memref<?xf64>

  // A derivative passes from one argument to another that overlaps it, and to no other.
  %buffer = memref.alloc() : memref<4xf64>
  memref.copy %counting, %buffer : memref<4xf64> to memref<4xf64>
  %head = call @two_of(%buffer, %c0, %c1) : (memref<4xf64>, index, index) -> !Strided
  %middle = call @two_of(%buffer, %c1, %c1) : (memref<4xf64>, index, index) -> !Strided
  %tail = call @two_of(%buffer, %c2, %c1) : (memref<4xf64>, index, index) -> !Strided
  %through = call @relay_slope(%f3, %head, %middle) : (f64, !Strided, !Strided) -> f64
  call @expect(%through, %f6) : (f64, f64) -> ()
  %apart = call @relay_slope(%f3, %head, %tail) : (f64, !Strided, !Strided) -> f64
  call @expect(%apart, %f0) : (f64, f64) -> ()
  %written = memref.load %buffer[%c1] : memref<4xf64>
  call @expect(%written, %f9) : (f64, f64) -> ()
  memref.dealloc %buffer : memref<4xf64>

  // An argument that is returned is the same memory, and is freed through either name.
  %values = memref.alloc() : memref<2xf64>
  memref.copy %pair, %values : memref<2xf64> to memref<2xf64>
  %scaled = call @scale(%f3, %values) : (f64, memref<2xf64>) -> memref<2xf64>
  memref.store %f6, %values[%c0] : memref<2xf64>
  %stored = memref.load %scaled[%c0] : memref<2xf64>
  %product = memref.load %values[%c1] : memref<2xf64>
  call @expect(%stored, %f6) : (f64, f64) -> ()
  call @expect(%product, %f12) : (f64, f64) -> ()
  memref.dealloc %scaled : memref<2xf64>

  %narrow = arith.constant 9.0 : f32
  %matrix = call @filled(%narrow, %c2) : (f32, index) -> memref<?x3xf32>
  %corner = memref.load %matrix[%c1, %c2] : memref<?x3xf32>
  %wide = arith.extf %corner : f32 to f64
  call @expect(%wide, %f9) : (f64, f64) -> ()
  memref.dealloc %matrix : memref<?x3xf32>

  // A tensor that is returned is always new.
  %cotangent = call @squares_vjp(%pair, %pair) : (memref<2xf64>, memref<2xf64>) -> memref<2xf64>
  %by_second = memref.load %cotangent[%c1] : memref<2xf64>
  call @expect(%by_second, %f32) : (f64, f64) -> ()
  memref.dealloc %cotangent : memref<2xf64>
  %same, %changed = call @same_and_changed(%pair, %f9)
    : (memref<2xf64>, f64) -> (memref<2xf64>, memref<2xf64>)
  %old = memref.load %same[%c0] : memref<2xf64>
  %new = memref.load %changed[%c0] : memref<2xf64>
  call @expect(%old, %f3) : (f64, f64) -> ()
  call @expect(%new, %f9) : (f64, f64) -> ()
  memref.dealloc %same : memref<2xf64>
  memref.dealloc %changed : memref<2xf64>

  %success = arith.constant 0 : i32
  return %success : i32
}
