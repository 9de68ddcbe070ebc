// RUN: tanoak-opt %s -p parallelize --split-input-file | filecheck %s

// Each iteration has its own element, whatever the sizes, so nothing is left to test.
// CHECK-LABEL: @doubled
// CHECK-NOT:     scf.if
// CHECK:         } {core.independent, core.parallel}
func.func @doubled(%m: memref<?xf64>, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
    %x = memref.load %m[%i] : memref<?xf64>
    %y = arith.addf %x, %x : f64
    memref.store %y, %m[%i] : memref<?xf64>
  } {core.maybe_parallel}
  func.return
}

// -----

// The two arguments may overlap.
// CHECK-LABEL: @copied
// CHECK:         core.same %from, %to
// CHECK:         scf.if
// CHECK:           } {core.independent, core.parallel}
// CHECK-NEXT:    } else {
// CHECK-NEXT:      scf.for
// CHECK-NOT:     core.parallel
func.func @copied(%to: memref<?xf64>, %from: memref<?xf64>, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
    %x = memref.load %from[%i] : memref<?xf64>
    memref.store %x, %to[%i] : memref<?xf64>
  } {core.maybe_parallel}
  func.return
}

// -----

// An index that is read from memory may repeat.
// CHECK-LABEL: @scattered
// CHECK-NOT:     parallel
func.func @scattered(%m: memref<?xf64>, %places: tensor<?xindex>, %x: f64, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
    %place = tensor.extract %places[%i] : tensor<?xindex>
    memref.store %x, %m[%place] : memref<?xf64>
  } {core.maybe_parallel}
  func.return
}

// -----

// One of the vectors may be the one that is written.
// CHECK-LABEL: @heads
// CHECK:         core.reaches %vectors, %out
// CHECK:         } {core.independent, core.parallel}
// CHECK-NEXT:    } else {
func.func @heads(%out: memref<?xf64>, %vectors: tensor<?xmemref<?xf64>>, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
    %vector = tensor.extract %vectors[%i] : tensor<?xmemref<?xf64>>
    %x = memref.load %vector[%c0] : memref<?xf64>
    memref.store %x, %out[%i] : memref<?xf64>
  } {core.maybe_parallel}
  func.return
}

// -----

// A conditional sum, and a value that is set to an invariant, are reductions.
// CHECK-LABEL: @positive_part
// CHECK:         } {core.independent, core.parallel}
func.func @positive_part(%v: tensor<?xf64>, %n: index, %mark: i8) -> (f64, i8) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %none = arith.constant 0 : i8
  %zero = arith.constant 0.0 : f64
  %r:2 = scf.for %i = %c0 to %n step %c1 iter_args(%sum = %zero, %kind = %none) -> (f64, i8) {
    %x = tensor.extract %v[%i] : tensor<?xf64>
    %counts = arith.cmpf ogt, %x, %zero : f64
    %more = arith.addf %sum, %x : f64
    %next_sum = arith.select %counts, %more, %sum : f64
    %next_kind = arith.select %counts, %mark, %kind : i8
    scf.yield %next_sum, %next_kind : f64, i8
  } {core.maybe_parallel}
  func.return %r#0, %r#1 : f64, i8
}

// -----

// A total that is also read is no reduction.
// CHECK-LABEL: @running_total
// CHECK-NOT:     parallel
func.func @running_total(%m: memref<?xf64>, %x: f64, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%sum = %x) -> (f64) {
    memref.store %sum, %m[%i] : memref<?xf64>
    %next = arith.addf %sum, %x : f64
    scf.yield %next : f64
  } {core.maybe_parallel}
  func.return
}
