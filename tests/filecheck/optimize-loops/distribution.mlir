// RUN: tanoak-opt %s -p distribute-loops --split-input-file | filecheck %s

// CHECK-LABEL: @scatter
// CHECK:         %[[SAME:.*]] = core.same %x, %totals
// CHECK:         arith.select %[[SAME]]
// CHECK:         scf.for
// CHECK:           %buffer = core.alloc
// CHECK-NEXT:      scf.for
// CHECK:             math.exp
// CHECK-NEXT:        core.store %{{.*}}, %buffer
// CHECK-NEXT:      } {core.independent}
// CHECK-NEXT:      scf.for
// CHECK-NOT:         math.exp
// CHECK:             core.store %{{.*}}, %totals
func.func @scatter(%x: !core.ref, %places: !core.ref, %totals: !core.ref, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
    %item = core.load %x[%i] slot 0 of <f64> : f64
    %term = math.exp %item fastmath<afn> : f64
    %place = core.load %places[%i] slot 0 of <const index> : index
    %old = core.load %totals[%place] slot 0 of <f64> : f64
    %new = arith.addf %old, %term : f64
    core.store %new, %totals[%place] slot 0 of <f64> : f64
  }
  func.return
}

// -----

// The logarithm depends on the carried value, so only the sine can run ahead.
// CHECK-LABEL: @recurrence
// CHECK:         math.sin
// CHECK:         } {core.independent}
// CHECK:         math.log
func.func @recurrence(%x: !core.ref, %n: index, %start: f64) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %end = scf.for %i = %c0 to %n step %c1 iter_args(%state = %start) -> (f64) {
    %item = core.load %x[%i] slot 0 of <f64> : f64
    %log = math.log %state fastmath<afn> : f64
    %sine = math.sin %item fastmath<afn> : f64
    %next = arith.addf %log, %sine : f64
    scf.yield %next : f64
  }
  func.return %end : f64
}

// -----

// CHECK-LABEL: @reads_what_it_writes
// CHECK-NOT:     core.alloc
func.func @reads_what_it_writes(%x: !core.ref, %places: !core.ref, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
    %item = core.load %x[%i] slot 0 of <f64> : f64
    %term = math.exp %item fastmath<afn> : f64
    %place = core.load %places[%i] slot 0 of <const index> : index
    core.store %term, %x[%place] slot 0 of <f64> : f64
  }
  func.return
}

// -----

// CHECK-LABEL: @load_behind_a_check
// CHECK-NOT:     core.alloc
func.func @load_behind_a_check(%x: !core.ref, %n: index, %start: f64) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %length = core.length %x
  %end = scf.for %i = %c0 to %n step %c1 iter_args(%total = %start) -> (f64) {
    %is_inside = arith.cmpi ult, %i, %length : index
    core.check %is_inside, "IndexError", "out of bounds"
    %item = core.load %x[%i] slot 0 of <f64> : f64
    %term = math.exp %item fastmath<afn> : f64
    %next = arith.addf %total, %term : f64
    scf.yield %next : f64
  }
  func.return %end : f64
}

// -----

// CHECK-LABEL: @vectorises_as_it_is
// CHECK-NOT:     core.alloc
func.func @vectorises_as_it_is(%x: !core.ref, %n: index, %start: f64) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %end = scf.for %i = %c0 to %n step %c1 iter_args(%total = %start) -> (f64) {
    %item = core.load %x[%i] slot 0 of <f64> : f64
    %term = math.exp %item fastmath<afn> : f64
    %next = arith.addf %total, %term : f64
    scf.yield %next : f64
  } {core.independent}
  func.return %end : f64
}

// -----

// LLVM vectorises no loop that holds lanes. Beside them, a division is worth moving too.
// CHECK-LABEL: @beside_lanes
// CHECK:         %[[INVERSE:.*]] = arith.divf
// CHECK-NEXT:    core.store %[[INVERSE]], %buffer
// CHECK-NEXT:  } {core.independent}
// CHECK:         %[[SAVED:.*]] = core.load %buffer
// CHECK:         core.lanewise "arith.mulf"(%{{.*}}, %[[SAVED]])
func.func @beside_lanes(%x: !core.ref, %d_x: !core.ref, %n: index, %one: f64) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
    %item = core.load %x[%i] slot 0 of <f64> : f64
    %inverse = arith.divf %one, %item : f64
    %d = core.load %d_x[%i] slot 0 of <!core.lanes<f64>> : !core.lanes<f64>
    %d_y = core.lanewise "arith.mulf"(%d, %inverse) : (!core.lanes<f64>, f64) -> !core.lanes<f64>
    core.store %d_y, %d_x[%i] slot 0 of <!core.lanes<f64>> : !core.lanes<f64>
  } {core.independent}
  func.return
}
