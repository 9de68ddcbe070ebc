// The parts of the runtime that the general cases leave out.

!List = !adt.data<@List>
!DList = !ad.tangent<!List>
!Row = tensor<?xf64>
!Bag = !agg.struct<@Bag>

adt.data @List { Nil, Cons(f64, !List) }
agg.struct @Bag { label: i8, items: !Row, weight: f32 }

// Inserting must copy a tensor that is read again, and count the pointers in the copy.
// CASE: --entry replaced --args '[[{"Cons": [1, {"Nil": []}]}, {"Cons": [2, {"Nil": []}]}]]'
// GIVES: [[{"Cons": [2, {"Nil": []}]}, {"Cons": [2, {"Nil": []}]}], [{"Cons": [1, {"Nil": []}]}, {"Cons": [2, {"Nil": []}]}]]
func.func @replaced(%lists: tensor<?x!List>) -> (tensor<?x!List>, tensor<?x!List>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %second = tensor.extract %lists[%c1] : tensor<?x!List>
  %new = tensor.insert %second into %lists[%c0] : tensor<?x!List>
  func.return %new, %lists : tensor<?x!List>, tensor<?x!List>
}

// Twins drop `label`, so their slots move. The weighted sum of each bag's first item.
// CASE: --entry firsts --gradient bags --args '[[{"label": 1, "items": [2, 3], "weight": 0.5}, {"label": -2, "items": [7], "weight": 4}]]'
// GIVES: [{"items": [0.5, 0], "weight": 2}, {"items": [4], "weight": 7}]
// CASE: --entry firsts --args '[[{"label": 1, "items": [], "weight": 1}]]'
// FAILS: heap.mlir:\d+:\d+.*bounds
func.func @firsts(%bags: tensor<?x!Bag>) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f64
  %n = tensor.dim %bags, %c0 : tensor<?x!Bag>
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%sum = %zero) -> (f64) {
    %bag = tensor.extract %bags[%i] : tensor<?x!Bag>
    %items = agg.get %bag["items"] : !Bag -> !Row
    %narrow = agg.get %bag["weight"] : !Bag -> f32
    %weight = arith.extf %narrow : f32 to f64
    %item = tensor.extract %items[%c0] : !Row
    %term = arith.mulf %weight, %item : f64
    %next = arith.addf %sum, %term : f64
    scf.yield %next : f64
  }
  func.return %r : f64
}

// The second operand is the first, so the sweeps' copy of memory must alias too: (x * x) * 1.
// CASE: --entry aliased --gradient x --args '[3, 5]'
// GIVES: 6
// CASE: --entry aliased --differentiate x --args '[3, 5]'
// GIVES: 6
// CASE: --entry aliased_inside --args '[3, 5]'
// GIVES: [6, 9]
func.func @aliased(%x: f64, %n: index) -> f64 {
  %m = memref.alloc(%n) : memref<?xf64>
  %r = func.call @through(%x, %m, %m) : (f64, memref<?xf64>, memref<?xf64>) -> f64
  func.return %r : f64
}

func.func @aliased_inside(%x: f64, %n: index) -> (f64, f64) {
  %c0 = arith.constant 0 : index
  %m = memref.alloc(%n) : memref<?xf64>
  %slope = ad.gradient @through(%x, %m, %m) wrt ["x"] : (f64, memref<?xf64>, memref<?xf64>) -> f64
  %left = memref.load %m[%c0] : memref<?xf64>
  func.return %slope, %left : f64, f64
}

func.func @through(%x: f64, %written: memref<?xf64>, %read: memref<?xf64>) -> f64 {
  %c0 = arith.constant 0 : index
  %square = arith.mulf %x, %x : f64
  memref.store %square, %written[%c0] : memref<?xf64>
  %r = memref.load %read[%c0] : memref<?xf64>
  func.return %r : f64
}

// A seed is added onto a result's twin, whose constructors it must have.
// CASE: --entry pulled --args '[3, {"Cons": [10, {"Cons": [1, {"Nil": []}]}]}]'
// GIVES: 16
// CASE: --entry pulled --args '[3, {"Cons": [10, {"Nil": []}]}]'
// FAILS: heap.mlir:\d+:\d+.*constructors
func.func @pulled(%x: f64, %seed: !DList) -> f64 {
  %list, %slope = ad.vjp @powers(%x) wrt [0] seed(%seed) : (f64, !DList) -> (!List, f64)
  func.return %slope : f64
}

func.func @powers(%x: f64) -> !List {
  %square = arith.mulf %x, %x : f64
  %nil = adt.make Nil() : () -> !List
  %rest = adt.make Cons(%square, %nil) : (f64, !List) -> !List
  %list = adt.make Cons(%x, %rest) : (f64, !List) -> !List
  func.return %list : !List
}

// CASE: --entry product --args '[[[1, 2, 3], [4, 5, 6]], [[1, 0], [0, 1], [2, -1]]]'
// GIVES: [[7, -1], [16, -1]]
// CASE: --entry corner --gradient a,b --args '[[[1, 2, 3], [4, 5, 6]], [[1, 0], [0, 1], [2, -1]]]'
// GIVES: [[[0, 0, 0], [1, 0, 2]], [[4, 0], [5, 0], [6, 0]]]
func.func @product(%a: tensor<?x?xf64>, %b: tensor<?x?xf64>) -> tensor<?x?xf64> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f64
  %rows = tensor.dim %a, %c0 : tensor<?x?xf64>
  %columns = tensor.dim %b, %c1 : tensor<?x?xf64>
  %zeros = tensor.splat %zero[%rows, %columns] : tensor<?x?xf64>
  %p = linalg.matmul ins(%a, %b : tensor<?x?xf64>, tensor<?x?xf64>) outs(%zeros : tensor<?x?xf64>) -> tensor<?x?xf64>
  func.return %p : tensor<?x?xf64>
}

func.func @corner(%a: tensor<?x?xf64>, %b: tensor<?x?xf64>) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %p = func.call @product(%a, %b) : (tensor<?x?xf64>, tensor<?x?xf64>) -> tensor<?x?xf64>
  %r = tensor.extract %p[%c1, %c0] : tensor<?x?xf64>
  func.return %r : f64
}

// CASE: --entry tables --args '[2]'
// GIVES: [5, true, 0.25]
func.func @tables(%i: index) -> (index, i1, f32) {
  %primes = arith.constant dense<[2, 3, 5]> : tensor<3xindex>
  %flags = arith.constant dense<[true, false, true]> : tensor<3xi1>
  %halves = arith.constant dense<[1.0, 0.5, 0.25]> : tensor<3xf32>
  %prime = tensor.extract %primes[%i] : tensor<3xindex>
  %flag = tensor.extract %flags[%i] : tensor<3xi1>
  %half = tensor.extract %halves[%i] : tensor<3xf32>
  func.return %prime, %flag, %half : index, i1, f32
}

// MLIR lowers scf.index_switch through an i32.
// CASE: --entry wide --args '[4294967297]'
// GIVES: -1
// CASE: --entry wide --args '[4294967298]'
// GIVES: 30
// CASE: --entry wide --args '[2]'
// GIVES: 20
func.func @wide(%n: index) -> i64 {
  %r = scf.index_switch %n -> i64
  case 1 { %a = arith.constant 10 : i64  scf.yield %a : i64 }
  case 2 { %b = arith.constant 20 : i64  scf.yield %b : i64 }
  case 4294967298 { %c = arith.constant 30 : i64  scf.yield %c : i64 }
  default { %d = arith.constant -1 : i64  scf.yield %d : i64 }
  func.return %r : i64
}

// CASE: --entry narrow --args '[4294967297, 0.5]'
// GIVES: 0.5
// CASE: --entry narrow --args '[1, 0.5]'
// GIVES: -0.5
func.func @narrow(%n: index, %x: f64) -> f64 {
  %r = scf.index_switch %n -> f64
  case 1 { %a = arith.negf %x : f64  scf.yield %a : f64 }
  case 2 { %b = math.exp %x : f64  scf.yield %b : f64 }
  default { scf.yield %x : f64 }
  func.return %r : f64
}

// A string that has grown in place is joined twice, and neither result sees the other's end.
// CASE: --entry branching --args '[40]'
// GIVES: [81, 120, 121]
func.func @branching(%n: index) -> (index, i32, i32) {
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  %empty = agg.string ""
  %piece = agg.string "ab"
  %stem = scf.for %i = %zero to %n step %one iter_args(%text = %empty) -> (!agg.string) {
    %longer = agg.concat(%text, %piece) : (!agg.string, !agg.string) -> !agg.string
    scf.yield %longer : !agg.string
  }
  %x = agg.string "x"
  %y = agg.string "y"
  %first = agg.concat(%stem, %x) : (!agg.string, !agg.string) -> !agg.string
  %second = agg.concat(%stem, %y) : (!agg.string, !agg.string) -> !agg.string
  %firsts = agg.code_points(%first) : (!agg.string) -> tensor<?xi32>
  %seconds = agg.code_points(%second) : (!agg.string) -> tensor<?xi32>
  %length = tensor.dim %firsts, %zero : tensor<?xi32>
  %last = arith.subi %length, %one : index
  %a = tensor.extract %firsts[%last] : tensor<?xi32>
  %b = tensor.extract %seconds[%last] : tensor<?xi32>
  func.return %length, %a, %b : index, i32, i32
}

// A batch of seeds: twins with lanes beside pointers and sizes, and a seed that is added to one.
// CASE: --entry several --args '[[{"label": 1, "items": [2, 3], "weight": 0.5}], [[1], [2], [-1]]]'
// GIVES: [[{"items": [0.5, 0], "weight": 2}], [{"items": [1, 0], "weight": 4}], [{"items": [-0.5, 0], "weight": -2}]]
func.func private @firsts_in_array(%bags: tensor<?x!Bag>) -> tensor<1xf64> {
  %sum = func.call @firsts(%bags) : (tensor<?x!Bag>) -> f64
  %array = tensor.from_elements %sum : tensor<1xf64>
  func.return %array : tensor<1xf64>
}

func.func @several(%bags: tensor<?x!Bag>, %seeds: tensor<?x1xf64>) -> tensor<?x?x!ad.tangent<!Bag>> {
  %y, %d = ad.vjp @firsts_in_array(%bags) wrt [0] seed(%seeds)
    : (tensor<?x!Bag>, tensor<?x1xf64>) -> (tensor<1xf64>, tensor<?x?x!ad.tangent<!Bag>>)
  func.return %d : tensor<?x?x!ad.tangent<!Bag>>
}
