// Functions with no result, which write their outputs.

!Vector = memref<?xf64>
!Strided = memref<?xf64, strided<[?], offset: ?>>
!Tangent = tensor<?xf64>
!Layer = !agg.struct<@Layer>
!Buffers = !adt.data<@Buffers>
!t = !fn.var<t>

agg.struct @Layer { gain: f64, cells: !Vector, calls: memref<i64> }
adt.data @Buffers { End, More(!Vector, !Vector, !Buffers) }

// to = a from²
func.func @square(%a: f64, %from: !Vector, %to: !Vector) {
  linalg.map ins(%from : !Vector) outs(%to : !Vector) (%x: f64, %old: f64) {
    %xx = arith.mulf %x, %x : f64
    %y = arith.mulf %a, %xx : f64
    linalg.yield %y : f64
  }
  return
}

// One helper both reads and writes %middle, and only reads %x.
func.func @twice(%a: f64, %x: !Vector, %middle: !Vector, %last: !Vector) {
  call @square(%a, %x, %middle) : (f64, !Vector, !Vector) -> ()
  call @square(%a, %middle, %last) : (f64, !Vector, !Vector) -> ()
  return
}

func.func @running_product(%x: !Strided) {
  %c0 = arith.constant 0 : index
  %n = memref.dim %x, %c0 : !Strided
  affine.for %i = 1 to %n {
    %before = affine.load %x[%i - 1] : !Strided
    %here = affine.load %x[%i] : !Strided
    %product = arith.mulf %before, %here : f64
    affine.store %product, %x[%i] : !Strided
  }
  return
}

func.func @feed(%x: !Vector, %layer: !Layer, %count: memref<i64>) {
  %gain = agg.get %layer["gain"] : !Layer -> f64
  %cells = agg.get %layer["cells"] : !Layer -> !Vector
  call @square(%gain, %x, %cells) : (f64, !Vector, !Vector) -> ()
  %one = arith.constant 1 : i64
  memref.store %one, %count[] : memref<i64>
  return
}

func.func private @square_each(%a: f64, %buffers: !Buffers) {
  adt.match %buffers : !Buffers {
    case End { adt.yield }
    case More(%from: !Vector, %to: !Vector, %rest: !Buffers) {
      func.call @square(%a, %from, %to) : (f64, !Vector, !Vector) -> ()
      func.call @square_each(%a, %rest) : (f64, !Buffers) -> ()
      adt.yield
    }
  }
  return
}

// Both buffers pass through one heap value, and only one is written.
func.func @through_a_list(%a: f64, %from: !Vector, %to: !Vector) {
  %end = adt.make End() : () -> !Buffers
  %list = adt.make More(%from, %to, %end) : (!Vector, !Vector, !Buffers) -> !Buffers
  call @square_each(%a, %list) : (f64, !Buffers) -> ()
  return
}

// The buffers change places at each step, so both are written.
func.func @ping_pong(%a: f64, %p: !Vector, %q: !Vector) {
  %r:2 = affine.for %i = 0 to 2 iter_args(%from = %p, %to = %q) -> (!Vector, !Vector) {
    func.call @square(%a, %from, %to) : (f64, !Vector, !Vector) -> ()
    affine.yield %to, %from : !Vector, !Vector
  }
  return
}

// A kernel that differentiates another: %slope = 2 a from², by way of %scratch.
func.func @adjoint(%a: f64, %from: !Vector, %scratch: !Vector, %slope: !Vector) {
  %seed = bufferization.to_tensor %from : !Vector to !Tangent
  %d = ad.vjp @square(%a, %from, %scratch) wrt ["from"] seed(%seed)
    : (f64, !Vector, !Vector, !Tangent) -> !Tangent
  bufferization.materialize_in_destination %d in writable %slope : (!Tangent, !Vector) -> ()
  return
}

func.func @push(%a: f64, %x: !Vector, %middle: !Vector, %last: !Vector) -> (!Tangent, !Tangent) {
  %one = arith.constant 1.0 : f64
  %d:2 = ad.jvp @twice(%a, %x, %middle, %last) wrt ["a"] along(%one)
    : (f64, !Vector, !Vector, !Vector, f64) -> (!Tangent, !Tangent)
  return %d#0, %d#1 : !Tangent, !Tangent
}

func.func @slope_of_closure(%a: f64, %x: !Vector, %out: !Vector) -> !Tangent {
  %kernel = fn.lambda (%gain: f64, %to: !Vector) {
    func.call @square(%gain, %x, %to) : (f64, !Vector, !Vector) -> ()
    fn.yield
  }
  %d = ad.gradient %kernel(%a, %out) wrt [0]
    : (!fn.closure<(f64, !Vector) -> ()>, f64, !Vector) -> !Tangent
  return %d : !Tangent
}

func.func private @put(%x: !t, %cell: memref<!t>) {
  memref.store %x, %cell[] : memref<!t>
  return
}

func.func @slope_of_generic(%x: f64, %cell: memref<f64>) -> tensor<f64> {
  %d = ad.differentiate @put(%x, %cell) wrt [0] : (f64, memref<f64>) -> tensor<f64>
  return %d : tensor<f64>
}

func.func @count(%x: !Vector, %count: memref<i64>) {
  %one = arith.constant 1 : i64
  memref.store %one, %count[] : memref<i64>
  return
}
