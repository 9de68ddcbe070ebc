!Floats = !adt.data<@List, f64>
!Point = !agg.struct<@Point>
!Shape = !adt.data<@Shape>
!Row = memref<?xf64, strided<[?], offset: ?>>

adt.data @List<a> { Nil, Cons(!fn.var<a>, !adt.data<@List, !fn.var<a>>) }
agg.struct @Point { x: f64, y: f64 }
adt.data @Shape { Dot(!Point), Label(!agg.string, i64), Empty }

builtin.module @geometry {
  func.func @swap(%p: !Point) -> !Point {
    %x = agg.get %p["x"] : !Point -> f64
    %y = agg.get %p["y"] : !Point -> f64
    %q = agg.with %p["x"] = %y : !Point, f64
    %r = agg.with %q["y"] = %x : !Point, f64
    func.return %r : !Point
  }
}

func.func @classify(%s: !Shape, %flag: i1) -> i64 {
  %zero = arith.constant 0.0 : f64
  %one = arith.constant 1 : i64
  %two = arith.constant 2 : i64
  %r = adt.match partial %s, %flag : !Shape, i1 -> i64 {
    case Dot({y: %y: f64}), _ if {
      %above = arith.cmpf ogt, %y, %zero : f64
      adt.yield %above : i1
    } { adt.yield %one : i64 }
    case Label("a" | "é", %n: i64), true { adt.yield %n : i64 }
    case Dot(_) | Empty, _ { adt.yield %two : i64 }
  }
  func.return %r : i64
}

func.func @sum(%xs: !Floats) -> f64 {
  %r = adt.match %xs : !Floats -> f64 {
    case Nil {
      %zero = arith.constant 0.0 : f64
      adt.yield %zero : f64
    }
    case Cons(%x: f64, %rest: !Floats) {
      %others = func.call @sum(%rest) : (!Floats) -> f64
      %total = arith.addf %x, %others : f64
      adt.yield %total : f64
    }
  }
  func.return %r : f64
}

func.func @endless(%x: f64) -> f64 {
  %y = func.call @endless(%x) : (f64) -> f64
  %r = arith.addf %x, %y : f64
  func.return %r : f64
}

// Each closure keeps the counter of the iteration that made it: ((x * 1) * 2) * 3.
func.func @captures(%x: index) -> index {
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %same = fn.lambda (%v: index) -> index { fn.yield %v : index }
  %all = scf.for %i = %c1 to %c4 step %c1 iter_args(%f = %same) -> (!fn.closure<(index) -> index>) {
    %next = fn.lambda (%v: index) -> index {
      %inner = fn.apply %f(%v) : (index) -> index
      %product = arith.muli %inner, %i : index
      fn.yield %product : index
    }
    scf.yield %next : !fn.closure<(index) -> index>
  }
  %r = fn.apply %all(%x) : (index) -> index
  func.return %r : index
}

func.func @branches(%k: i32, %a: i32, %b: i32) -> i32 {
  cf.switch %k : i32, [default: ^out(%k : i32), 1: ^out(%a : i32), -2: ^minus(%a, %b : i32, i32)]
^minus(%p: i32, %q: i32):
  %d = arith.subi %p, %q : i32
  cf.br ^out(%d : i32)
^out(%r: i32):
  func.return %r : i32
}

func.func @triangle(%m: memref<3x3xf64>) -> f64 {
  %zero = arith.constant 0.0 : f64
  %r = affine.for %i = 0 to 3 iter_args(%outer = %zero) -> (f64) {
    %row = affine.for %j = affine_map<(d0) -> (d0)>(%i) to 3 iter_args(%sum = %outer) -> (f64) {
      %x = affine.load %m[%i, 2 - %j] : memref<3x3xf64>
      %next = arith.addf %sum, %x : f64
      affine.yield %next : f64
    }
    affine.yield %row : f64
  }
  func.return %r : f64
}

func.func @parallel_sum(%n: index) -> index {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %r = scf.parallel (%i, %j) = (%c0, %c1) to (%n, %n) step (%c2, %c1) init (%c1) -> index {
    %term = arith.muli %i, %j : index
    scf.reduce(%term : index) {
    ^bb0(%a: index, %b: index):
      %s = arith.addi %a, %b : index
      scf.reduce.return %s : index
    }
  }
  func.return %r : index
}

func.func @slices(%t: tensor<3x4xi32>, %row: index) -> (tensor<2xi32>, tensor<3x4xi32>, tensor<2x2x2xi32>) {
  %odd = tensor.extract_slice %t[%row, 1] [1, 2] [1, 2] : tensor<3x4xi32> to tensor<2xi32>
  %moved = tensor.insert_slice %odd into %t[0, 0] [2, 1] [2, 1] : tensor<2xi32> into tensor<3x4xi32>
  %both = tensor.concat dim(0) %odd, %odd, %odd, %odd : (tensor<2xi32>, tensor<2xi32>, tensor<2xi32>, tensor<2xi32>) -> tensor<8xi32>
  %cube = tensor.expand_shape %both [[0, 1, 2]] output_shape [2, 2, 2] : tensor<8xi32> into tensor<2x2x2xi32>
  func.return %odd, %moved, %cube : tensor<2xi32>, tensor<3x4xi32>, tensor<2x2x2xi32>
}

func.func @padded(%t: tensor<?xf32>, %fill: f32) -> tensor<?xf32> {
  %squares = arith.mulf %t, %t : tensor<?xf32>
  %r = tensor.pad %squares low[1] high[2] {
  ^bb0(%i: index):
    tensor.yield %fill : f32
  } : tensor<?xf32> to tensor<?xf32>
  func.return %r : tensor<?xf32>
}

func.func @unwritten() -> tensor<1x2x!Floats> {
  %r = tensor.empty() : tensor<1x2x!Floats>
  func.return %r : tensor<1x2x!Floats>
}

// A v + the index of each row.
func.func @structured(%a: tensor<?x?xf64>, %v: memref<?xf64>) -> tensor<?xf64> {
  %c0 = arith.constant 0 : index
  %n = tensor.dim %a, %c0 : tensor<?x?xf64>
  %empty = tensor.empty(%n) : tensor<?xf64>
  %rows = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>], iterator_types = ["parallel"]} outs(%empty : tensor<?xf64>) {
  ^bb0(%old: f64):
    %i = linalg.index 0 : index
    %k = arith.index_cast %i : index to i64
    %x = arith.sitofp %k : i64 to f64
    linalg.yield %x : f64
  } -> tensor<?xf64>
  %t = bufferization.to_tensor %v : memref<?xf64> to tensor<?xf64>
  %r = linalg.matvec ins(%a, %t : tensor<?x?xf64>, tensor<?xf64>) outs(%rows : tensor<?xf64>) -> tensor<?xf64>
  func.return %r : tensor<?xf64>
}

func.func @fill_column(%m: memref<?x3xf64>, %j: index, %x: f64) {
  %column = memref.subview %m[0, %j] [2, 1] [1, 1] : memref<?x3xf64> to memref<2xf64, strided<[3], offset: ?>>
  linalg.fill ins(%x : f64) outs(%column : memref<2xf64, strided<[3], offset: ?>>)
  func.return
}

func.func @reversed(%m: !Row) -> !Row {
  %c1 = arith.constant 1 : index
  %c0 = arith.constant 0 : index
  %base, %offset, %size, %stride = memref.extract_strided_metadata %m : !Row -> memref<f64>, index, index, index
  %last = arith.subi %size, %c1 : index
  %span = arith.muli %last, %stride : index
  %start = arith.addi %offset, %span : index
  %back = arith.subi %c0, %stride : index
  %r = memref.reinterpret_cast %base to offset: [%start], sizes: [%size], strides: [%back] : memref<f64> to !Row
  func.return %r : !Row
}

func.func @write_then_read(%a: memref<?xf64>, %b: memref<?xf64>, %x: f64) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  memref.store %x, %a[%c1] : memref<?xf64>
  %r = memref.load %b[%c0] : memref<?xf64>
  func.return %r : f64
}

func.func @same(%a: tensor<?x!Shape>, %b: tuple<!Floats, tensor<2xi1>>, %c: memref<!Point>) -> (tensor<?x!Shape>, tuple<!Floats, tensor<2xi1>>, memref<!Point>) {
  func.return %a, %b, %c : tensor<?x!Shape>, tuple<!Floats, tensor<2xi1>>, memref<!Point>
}
