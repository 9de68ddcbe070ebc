// RUN: tanoak-opt %s -p interchange-reductions --split-input-file | filecheck %s

// CHECK-LABEL: @column_maxima
// CHECK:         %totals = core.alloc
// CHECK:         scf.for %{{.*}} to %rows
// CHECK:           scf.for %[[J:[^ ]*]] = %{{.*}} to %columns
// CHECK:             arith.maximumf
// CHECK-NEXT:        core.store %{{.*}}, %totals[%[[J]]]
// CHECK-NEXT:      } {core.independent}
// CHECK:         scf.for %j = %{{.*}} to %columns
// CHECK-NEXT:      core.load %totals[%j]
func.func @column_maxima(%a: !core.ref, %rows: index, %columns: index, %least: f64) -> !core.ref {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %out = core.alloc %columns of <f64>
  scf.for %j = %c0 to %columns step %c1 {
    %peak = scf.for %i = %c0 to %rows step %c1 iter_args(%best = %least) -> (f64) {
      %row = arith.muli %i, %columns : index
      %at = arith.addi %row, %j : index
      %item = core.load %a[%at] slot 0 of <f64> : f64
      %next = arith.maximumf %best, %item : f64
      scf.yield %next : f64
    }
    core.store %peak, %out[%j] slot 0 of <f64> : f64
  }
  func.return %out : !core.ref
}

// -----

// CHECK-LABEL: @may_write_a_later_column
// CHECK-NOT:     core.alloc
func.func @may_write_a_later_column(%a: !core.ref, %out: !core.ref, %n: index, %least: f64) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %j = %c0 to %n step %c1 {
    %peak = scf.for %i = %c0 to %n step %c1 iter_args(%best = %least) -> (f64) {
      %row = arith.muli %i, %n : index
      %at = arith.addi %row, %j : index
      %item = core.load %a[%at] slot 0 of <f64> : f64
      %next = arith.maximumf %best, %item : f64
      scf.yield %next : f64
    }
    core.store %peak, %out[%j] slot 0 of <f64> : f64
  }
  func.return
}

// -----

// CHECK-LABEL: @row_maxima
// CHECK-NOT:     %totals
func.func @row_maxima(%a: !core.ref, %n: index, %least: f64) -> !core.ref {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %out = core.alloc %n of <f64>
  scf.for %i = %c0 to %n step %c1 {
    %row = arith.muli %i, %n : index
    %peak = scf.for %j = %c0 to %n step %c1 iter_args(%best = %least) -> (f64) {
      %at = arith.addi %row, %j : index
      %item = core.load %a[%at] slot 0 of <f64> : f64
      %next = arith.maximumf %best, %item : f64
      scf.yield %next : f64
    }
    core.store %peak, %out[%i] slot 0 of <f64> : f64
  }
  func.return %out : !core.ref
}
