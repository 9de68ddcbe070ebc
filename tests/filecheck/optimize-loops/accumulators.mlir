// RUN: tanoak-opt %s -p optimize-loops --split-input-file | filecheck %s

// CHECK-LABEL: @conditional_sum
// CHECK:         %[[NOTHING:.*]] = arith.constant -0.0
// CHECK-NOT:     scf.if
// CHECK:         %[[TERM:.*]] = arith.select %{{.*}}, %{{.*}}, %[[NOTHING]]
// CHECK-NEXT:    arith.addf %total, %[[TERM]]
func.func @conditional_sum(%n: index, %x: f64) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %sum = scf.for %i = %c0 to %n step %c1 iter_args(%total = %x) -> (f64) {
    %whole = arith.index_cast %i : index to i64
    %term = arith.sitofp %whole : i64 to f64
    %counts = arith.cmpf ogt, %term, %x : f64
    %next = scf.if %counts -> (f64) {
      %more = arith.addf %total, %term : f64
      scf.yield %more : f64
    } else {
      scf.yield %total : f64
    }
    scf.yield %next : f64
  }
  func.return %sum : f64
}

// -----

// The sine would cost more than the branch.
// CHECK-LABEL: @costly_term
// CHECK:         scf.if
// CHECK-NEXT:      math.sin
func.func @costly_term(%n: index, %x: f64) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %sum = scf.for %i = %c0 to %n step %c1 iter_args(%total = %x) -> (f64) {
    %counts = arith.cmpf ogt, %total, %x : f64
    %next = scf.if %counts -> (f64) {
      %term = math.sin %total : f64
      %more = arith.addf %total, %term : f64
      scf.yield %more : f64
    } else {
      scf.yield %total : f64
    }
    scf.yield %next : f64
  }
  func.return %sum : f64
}

// -----

// A loop that never runs gives its start unrounded.
// CHECK-LABEL: @narrow_sum
// CHECK:         %[[SUM:.*]] = scf.for {{.*}} -> (f32)
// CHECK-NEXT:      arith.addf
// CHECK-NEXT:      scf.yield
// CHECK:         %[[WIDE:.*]] = arith.extf %[[SUM]]
// CHECK:         arith.select %{{.*}}, %[[WIDE]], %start
func.func @narrow_sum(%n: index, %start: f64, %term: f32) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %sum = scf.for %i = %c0 to %n step %c1 iter_args(%total = %start) -> (f64) {
    %narrow = arith.truncf %total : f64 to f32
    %more = arith.addf %narrow, %term : f32
    %wide = arith.extf %more : f32 to f64
    scf.yield %wide : f64
  }
  func.return %sum : f64
}
