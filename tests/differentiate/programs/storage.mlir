// Programs that change what the reverse sweep would like to read.

!Vector = tensor<?xf64>
!Buffer = memref<?xf64>
!Square = memref<2x2xf64>

// v[i] *= sin(v[i - 1]), in place.
func.func @inserts(%start: !Vector, %x: f64) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = tensor.dim %start, %c0 : !Vector
  %end = scf.for %i = %c1 to %n step %c1 iter_args(%v = %start) -> (!Vector) {
    %j = arith.subi %i, %c1 : index
    %before = tensor.extract %v[%j] : !Vector
    %here = tensor.extract %v[%i] : !Vector
    %shifted = arith.addf %before, %x : f64
    %wave = math.sin %shifted : f64
    %product = arith.mulf %here, %wave : f64
    %next = tensor.insert %product into %v[%i] : !Vector
    scf.yield %next : !Vector
  }
  %last = arith.subi %n, %c1 : index
  %new = tensor.extract %end[%last] : !Vector
  %old = tensor.extract %start[%last] : !Vector
  %y = arith.mulf %new, %old : f64
  func.return %y : f64
}

func.func private @scale_into(%from: !Buffer, %to: !Buffer, %x: f64, %depth: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %more = arith.cmpi sgt, %depth, %c0 : index
  scf.if %more {
    %i = arith.subi %depth, %c1 : index
    %a = memref.load %from[%depth] : !Buffer
    %b = memref.load %to[%i] : !Buffer
    %p = arith.mulf %a, %x : f64
    %q = arith.mulf %p, %b : f64
    memref.store %q, %to[%i] : !Buffer
    func.call @scale_into(%from, %to, %x, %i) : (!Buffer, !Buffer, f64, index) -> ()
  }
  func.return
}

func.func @aliased(%m: !Buffer, %x: f64) -> f64 {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  func.call @scale_into(%m, %m, %x, %c2) : (!Buffer, !Buffer, f64, index) -> ()
  %y = memref.load %m[%c0] : !Buffer
  func.return %y : f64
}

// Each product overwrites a factor of the one before.
func.func @squarings(%a: !Square, %x: f64) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %b = memref.alloc() : !Square
  scf.for %i = %c0 to %c2 step %c1 {
    linalg.fill ins(%x : f64) outs(%b : !Square)
    linalg.matmul ins(%a, %a : !Square, !Square) outs(%b : !Square)
    memref.copy %b, %a : !Square to !Square
  }
  %y = memref.load %a[%c0, %c1] : !Square
  func.return %y : f64
}

// The cell points to one tensor after another.
func.func @relinked(%start: !Vector, %x: f64) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = tensor.dim %start, %c0 : !Vector
  %cells = memref.alloc(%n) : memref<?x!Vector>
  memref.store %start, %cells[%c0] : memref<?x!Vector>
  scf.for %i = %c0 to %n step %c1 {
    %v = memref.load %cells[%c0] : memref<?x!Vector>
    %a = tensor.extract %v[%i] : !Vector
    %b = tensor.extract %v[%c0] : !Vector
    %p = math.fma %a, %b, %x : f64
    %w = tensor.insert %p into %v[%c0] : !Vector
    memref.store %w, %cells[%c0] : memref<?x!Vector>
  }
  %end = memref.load %cells[%c0] : memref<?x!Vector>
  %y = tensor.extract %end[%c0] : !Vector
  func.return %y : f64
}

// A sum over memory that is overwritten afterwards cannot be reversed early.
func.func @sum_then_clear(%m: !Buffer, %x: f64) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = memref.dim %m, %c0 : !Buffer
  %total = scf.for %i = %c0 to %n step %c1 iter_args(%sum = %x) -> (f64) {
    %a = memref.load %m[%i] : !Buffer
    %e = math.exp %a : f64
    %next = arith.addf %sum, %e : f64
    scf.yield %next : f64
  }
  linalg.fill ins(%x : f64) outs(%m : !Buffer)
  %last = memref.load %m[%c1] : !Buffer
  %y = arith.addf %total, %last : f64
  func.return %y : f64
}

func.func private @smooth(%m: !Buffer, %x: f64) -> f64 attributes {ad.checkpoint} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %a = memref.load %m[%c0] : !Buffer
  %b = memref.load %m[%c1] : !Buffer
  %p = math.fma %a, %b, %x : f64
  %s = math.sin %p : f64
  memref.store %b, %m[%c0] : !Buffer
  memref.store %s, %m[%c1] : !Buffer
  func.return %p : f64
}

func.func @checkpointed_memory(%m: !Buffer, %x: f64) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c5 = arith.constant 5 : index
  %y = scf.for %i = %c0 to %c5 step %c1 iter_args(%z = %x) -> (f64) {
    %next = func.call @smooth(%m, %z) : (!Buffer, f64) -> f64
    scf.yield %next : f64
  } {ad.checkpoint}
  func.return %y : f64
}

func.func @checkpointed_tensor(%start: !Vector, %x: f64) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c7 = arith.constant 7 : index
  %steps, %end = scf.while (%i = %c0, %v = %start) : (index, !Vector) -> (index, !Vector) {
    %more = arith.cmpi slt, %i, %c7 : index
    scf.condition(%more) %i, %v : index, !Vector
  } do {
  ^bb0(%i: index, %v: !Vector):
    %a = tensor.extract %v[%c0] : !Vector
    %b = tensor.extract %v[%c1] : !Vector
    %p = math.fma %a, %b, %x : f64
    %s = math.sin %p : f64
    %w = tensor.insert %s into %v[%c0] : !Vector
    %j = arith.addi %i, %c1 : index
    scf.yield %j, %w : index, !Vector
  } attributes {ad.checkpoint}
  %new = tensor.extract %end[%c0] : !Vector
  %old = tensor.extract %start[%c0] : !Vector
  %y = arith.mulf %new, %old : f64
  func.return %y : f64
}

// Each iteration makes a new array from the last. With one element, the loop never runs.
func.func @relayed(%start: !Vector, %x: f64) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = tensor.dim %start, %c0 : !Vector
  %first = math.cos %start : !Vector
  %shift = tensor.splat %x[%n] : !Vector
  %end = scf.for %i = %c1 to %n step %c1 iter_args(%v = %first) -> (!Vector) {
    %product = arith.mulf %v, %first : !Vector
    %next = arith.addf %product, %shift : !Vector
    scf.yield %next : !Vector
  }
  %y = tensor.extract %end[%c0] : !Vector
  func.return %y : f64
}

// The same from the argument itself, which is also read afterwards.
func.func @relayed_input(%start: !Vector, %x: f64) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = tensor.dim %start, %c0 : !Vector
  %shift = tensor.splat %x[%n] : !Vector
  %end = scf.for %i = %c1 to %n step %c1 iter_args(%v = %start) -> (!Vector) {
    %product = arith.mulf %v, %v : !Vector
    %next = arith.addf %product, %shift : !Vector
    scf.yield %next : !Vector
  }
  %last = tensor.extract %end[%c0] : !Vector
  %first = tensor.extract %start[%c0] : !Vector
  %y = arith.mulf %last, %first : f64
  func.return %y : f64
}
