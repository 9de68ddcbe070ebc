// RUN: tanoak-opt %s -p interchange-column-sums --split-input-file | filecheck %s

// What is popped for each column is saved, and the sum into d[i * 16] is carried along the row.
// CHECK-LABEL: @popped_factor
// CHECK:         %by_column = core.alloc
// CHECK:         core.pop
// CHECK-NEXT:    core.store %{{.*}}, %by_column
// CHECK:         scf.for %{{.*}} to %rows
// CHECK:           scf.for %{{.*}} to %c16 {{.*}} iter_args
// CHECK:             core.load %by_column
// CHECK:             core.store %{{.*}}, %d
// CHECK-NOT:         core.store
// CHECK:           } {core.independent}
// CHECK:           core.store %{{.*}}, %d
func.func @popped_factor(%d: !core.ref, %tape: !core.tape, %rows: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c16 = arith.constant 16 : index
  scf.for %j = %c0 to %c16 step %c1 {
    %s = core.pop %tape "site" : f64
    scf.for %i = %c0 to %rows step %c1 {
      %row = arith.muli %i, %c16 : index
      %at = arith.addi %row, %j : index
      %old = core.load %d[%at] slot 0 of <f64> : f64
      %new = arith.addf %old, %s fastmath<reassoc,nsz,contract> : f64
      core.store %new, %d[%at] slot 0 of <f64> : f64
      %first = core.load %d[%row] slot 0 of <f64> : f64
      %less = arith.subf %first, %s fastmath<reassoc,nsz,contract> : f64
      core.store %less, %d[%row] slot 0 of <f64> : f64
    }
  }
  func.return
}

// -----

// CHECK-LABEL: @reads_what_an_earlier_column_added
// CHECK-NOT:     core.alloc
func.func @reads_what_an_earlier_column_added(%d: !core.ref, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %j = %c0 to %n step %c1 {
    %s = core.load %d[%c0] slot 0 of <f64> : f64
    scf.for %i = %c0 to %n step %c1 {
      %row = arith.muli %i, %n : index
      %at = arith.addi %row, %j : index
      %old = core.load %d[%at] slot 0 of <f64> : f64
      %new = arith.addf %old, %s fastmath<reassoc,nsz,contract> : f64
      core.store %new, %d[%at] slot 0 of <f64> : f64
    }
  }
  func.return
}

// -----

// CHECK-LABEL: @sums_of_the_program_keep_their_order
// CHECK-NOT:     core.alloc
func.func @sums_of_the_program_keep_their_order(%d: !core.ref, %tape: !core.tape, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %j = %c0 to %n step %c1 {
    %s = core.pop %tape "site" : f64
    scf.for %i = %c0 to %n step %c1 {
      %row = arith.muli %i, %n : index
      %at = arith.addi %row, %j : index
      %old = core.load %d[%at] slot 0 of <f64> : f64
      %new = arith.addf %old, %s : f64
      core.store %new, %d[%at] slot 0 of <f64> : f64
    }
  }
  func.return
}
