// RUN: tanoak-opt %s -p batch-calls,simplify --split-input-file | filecheck %s

// Each group's rows go into a panel, and the sum is made afterwards, in order.
// CHECK-LABEL: @firsts(
// CHECK:         scf.while
// CHECK:           %mark = core.begin_group @firsts.replay(%captures)
// CHECK:           core.matmul [%{{.*}}, %n, %n] (%panel{{.*}} frozen (%w, %{{.*}}) frozen
// CHECK:           core.end_group %mark, %captures
// CHECK:           arith.addf
// CHECK:         scf.for
// CHECK:           core.matmul [%n, %[[ONE:.*]], %n]
// CHECK:         } {core.batching_done}
func.func @firsts(%w: !core.ref, %xs: !core.ref, %n: index, %count: index) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f64
  %total = scf.for %i = %c0 to %count step %c1 iter_args(%sum = %zero) -> (f64) {
    %at = arith.muli %i, %n : index
    %y = core.alloc %n of <f64>
    core.matmul [%n, %c1, %n] (%y, %c0, %c1, %c1) (%w, %c0, %n, %c1) frozen (%xs, %at, %c1, %c1) frozen : f64
    %first = core.load %y[%c0] slot 0 of <f64> : f64
    %next = arith.addf %sum, %first : f64
    scf.yield %next : f64
  }
  func.return %total : f64
}

// -----

// The loop that copies a bias adds the lane's row too.
// CHECK-LABEL: @biased(
// CHECK:         core.matmul {{.*}} (%panel
// CHECK:         %[[BIAS:.*]] = core.load %b[
// CHECK:         %[[SUM:.*]] = arith.addf %[[BIAS]],
// CHECK-NEXT:    core.store %[[SUM]], {{.*}} first
func.func @biased(%w: !core.ref, %b: !core.ref, %xs: !core.ref, %n: index, %count: index) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f64
  %total = scf.for %i = %c0 to %count step %c1 iter_args(%sum = %zero) -> (f64) {
    %y = core.alloc %n of <f64> uninitialized
    scf.for %j = %c0 to %n step %c1 {
      %bias = core.load %b[%j] slot 0 of <f64> frozen : f64
      core.store %bias, %y[%j] slot 0 of <f64> first : f64
    }
    core.matmul [%n, %c1, %n] (%y, %c0, %c1, %c1) (%w, %c0, %n, %c1) frozen (%xs, %i, %c1, %c1) frozen : f64
    %first = core.load %y[%c0] slot 0 of <f64> : f64
    %next = arith.addf %sum, %first : f64
    scf.yield %next : f64
  }
  func.return %total : f64
}

// -----

// Inner loops of different lengths run in lockstep, while any lane is left.
// CHECK-LABEL: @powers(
// CHECK:         core.begin_group
// CHECK:         scf.while
// CHECK:           core.matmul [%{{.*}}, %n, %n] (%panel
// CHECK:           scf.condition
// CHECK:         core.end_group
func.func @powers(%w: !core.ref, %x: !core.ref, %n: index, %count: index) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f64
  %total = scf.for %i = %c0 to %count step %c1 iter_args(%sum = %zero) -> (f64) {
    %last = scf.for %j = %c0 to %i step %c1 iter_args(%h = %x) -> (!core.ref) {
      %y = core.alloc %n of <f64>
      core.matmul [%n, %c1, %n] (%y, %c0, %c1, %c1) (%w, %c0, %n, %c1) frozen (%h, %c0, %c1, %c1) frozen : f64
      %done = core.freeze %y
      scf.yield %done : !core.ref
    }
    %first = core.load %last[%c0] slot 0 of <f64> frozen : f64
    %next = arith.addf %sum, %first : f64
    scf.yield %next : f64
  }
  func.return %total : f64
}

// -----

// The store may change the rows that later iterations read.
// CHECK-LABEL: @in_place(
// CHECK-NOT:     core.begin_group
func.func @in_place(%w: !core.ref, %xs: !core.ref, %out: !core.ref, %n: index, %count: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %count step %c1 {
    %at = arith.muli %i, %n : index
    %y = core.alloc %n of <f64>
    core.matmul [%n, %c1, %n] (%y, %c0, %c1, %c1) (%w, %c0, %n, %c1) frozen (%xs, %at, %c1, %c1) : f64
    %first = core.load %y[%c0] slot 0 of <f64> : f64
    core.store %first, %out[%i] slot 0 of <f64> : f64
  }
  func.return
}

// -----

// A matrix of 16 by 16 does not repay the copies.
// CHECK-LABEL: @small(
// CHECK-NOT:     core.begin_group
func.func @small(%w: !core.ref, %xs: !core.ref, %count: index) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = arith.constant 16 : index
  %zero = arith.constant 0.0 : f64
  %total = scf.for %i = %c0 to %count step %c1 iter_args(%sum = %zero) -> (f64) {
    %y = core.alloc %n of <f64>
    core.matmul [%n, %c1, %n] (%y, %c0, %c1, %c1) (%w, %c0, %n, %c1) frozen (%xs, %i, %c1, %c1) frozen : f64
    %first = core.load %y[%c0] slot 0 of <f64> : f64
    %next = arith.addf %sum, %first : f64
    scf.yield %next : f64
  }
  func.return %total : f64
}
