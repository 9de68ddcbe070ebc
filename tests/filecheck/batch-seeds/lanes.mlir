// RUN: tanoak-opt %s --split-input-file -p batch-seeds | filecheck %s

// What depends on the counter is in lanes, and the exponential is computed once for all of them.
// The plain loop keeps the last one or two iterations.
func.func @scalars(%x: f64, %out: !core.ref, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f64
  scf.for %j = %c0 to %n step %c1 {
    %hot = arith.cmpi eq, %j, %c1 : index
    %d_x = arith.select %hot, %x, %zero : f64
    %y = math.exp %x : f64
    %d_y = core.scale %d_x, %y : f64
    core.store %d_y, %out[%j] slot 0 of <f64> : f64
  } {core.seeds}
  func.return
}

// CHECK-LABEL: func.func @scalars
// CHECK:         scf.for %{{.*}} to %batches
// CHECK:           %seeds = scf.for %lane
// CHECK:           %hot = core.lanewise "arith.cmpi"(%seeds, %{{.*}}) with {predicate = 0 : i64} : (!core.lanes<index>, index) -> !core.lanes<i1>
// CHECK-NEXT:      %d_x = core.lanewise "arith.select"(%hot, %x, %{{.*}}) : (!core.lanes<i1>, f64, f64) -> !core.lanes<f64>
// CHECK-NEXT:      %y = math.exp %x : f64
// CHECK-NEXT:      %d_y = core.lanewise "core.scale"(%d_x, %y) : (!core.lanes<f64>, f64) -> !core.lanes<f64>
// CHECK:           scf.for %[[LANE:.*]] = %
// CHECK-NEXT:        %[[ENTRY:.*]] = core.lane %d_y[%[[LANE]]] : !core.lanes<f64> -> f64
// CHECK-NEXT:        %[[PLACE:.*]] = core.lane %seeds[%[[LANE]]] : !core.lanes<index> -> index
// CHECK-NEXT:        core.store %[[ENTRY]], %out[%[[PLACE]]] slot 0 of <f64> : f64
// CHECK:         scf.for
// CHECK:           core.scale
// CHECK-NOT:     core.seeds

// -----

// One function serves the primal and the tangent. Only the tangent's call gets a copy, in which
// a matrix times a vector has a column per lane. The primal's runs only in the first batch.
func.func private @apply(%matrix: !core.ref, %v: !core.ref, %n: index) -> !core.ref {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %w = core.alloc %n of <f64>
  core.matmul [%n, %c1, %n] (%w, %c0, %c1, %c1) (%matrix, %c0, %n, %c1) (%v, %c0, %c1, %c1) : f64
  func.return %w : !core.ref
}

func.func @products(%matrix: !core.ref, %x: !core.ref, %out: !core.ref, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c16 = arith.constant 16 : index
  %one = arith.constant 1.0 : f64
  scf.for %j = %c0 to %c16 step %c1 {
    %d_x = core.zeros(%x) : (!core.ref) -> !core.ref
    core.store %one, %d_x[%j] slot 0 of <f64> : f64
    %y = func.call @apply(%matrix, %x, %n) : (!core.ref, !core.ref, index) -> !core.ref
    %d_y = func.call @apply(%matrix, %d_x, %n) : (!core.ref, !core.ref, index) -> !core.ref
    %first = core.load %d_y[%c0] slot 0 of <f64> : f64
    core.store %first, %out[%j] slot 0 of <f64> : f64
  } {core.seeds}
  func.return
}

// CHECK-LABEL: func.func private @apply_batched
// CHECK:         %w = core.alloc %n of <!core.lanes<f64>>
// CHECK-NEXT:    %[[WIDTH:.*]] = arith.constant 8 : index
// CHECK:         core.matmul [%n, %[[WIDTH]], %n] (%w,
// CHECK-LABEL: func.func @products
// CHECK:         %d_x = core.zeros(%x) {core.in_lanes}
// CHECK:         scf.if %is_first
// CHECK-NEXT:      func.call @apply(%matrix, %x, %n)
// CHECK:         %d_y = func.call @apply_batched(%matrix, %d_x, %n)
// CHECK-NEXT:    %first = core.load %d_y[%{{.*}}] slot 0 of <!core.lanes<f64>> : !core.lanes<f64>
// CHECK-NOT:     func.call

// -----

// The tape holds the sine once and its tangent in lanes.
func.func @taped(%x: !core.ref, %out: !core.ref, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  scf.for %j = %c0 to %c8 step %c1 {
    %whole = arith.index_cast %j : index to i64
    %seed = arith.sitofp %whole : i64 to f64
    %tape = core.new_tape
    scf.for %i = %c0 to %n step %c1 {
      %xi = core.load %x[%i] slot 0 of <f64> frozen : f64
      %sine = math.sin %xi : f64
      %d = arith.mulf %seed, %sine : f64
      core.push %tape "step" (%sine, %d : f64, f64)
    }
    scf.for %i = %c0 to %n step %c1 {
      %s, %d = core.pop %tape "step" : f64, f64
      core.store %d, %out[%j] slot 0 of <f64> : f64
    }
  } {core.seeds}
  func.return
}

// CHECK-LABEL: func.func @taped
// CHECK:         %[[SINE:.*]] = math.sin
// CHECK:         core.push %tape "step.lanes1" (%[[SINE]], %{{.*}} : f64, !core.lanes<f64>)
// CHECK:         core.pop %tape "step.lanes1" : f64, !core.lanes<f64>

// -----

// These stay plain: the first has a side effect, and in the second a length depends on the counter.
func.func @plain(%out: !core.ref, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %j = %c0 to %n step %c1 {
    core.print "again"
  } {core.seeds}
  scf.for %j = %c0 to %n step %c1 {
    %a = core.alloc %j of <f64>
    %length = core.length %a
    core.store %length, %out[%j] slot 0 of <const index> : index
  } {core.seeds}
  func.return
}

// CHECK-LABEL: func.func @plain
// CHECK-NOT:     lane
// CHECK:         func.return
