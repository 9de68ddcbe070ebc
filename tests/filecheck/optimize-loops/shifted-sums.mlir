// RUN: tanoak-opt %s -p split-shifted-sums | filecheck %s

// CHECK-LABEL: @neighbours
// CHECK:         %terms = core.alloc
// CHECK:         scf.for
// CHECK:           core.store %less, %d[%i]
// CHECK:           core.store %t, %terms[%i]
// CHECK-NOT:       core.store
// CHECK:         scf.for %[[I:.*]] =
// CHECK-NEXT:      %[[NEXT:.*]] = arith.addi %[[I]], %k
// CHECK-NEXT:      core.load %terms[%[[I]]]
// CHECK-NEXT:      core.load %d[%[[NEXT]]]
func.func @neighbours(%d: !core.ref, %x: !core.ref, %n: index, %k: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
    %t = core.load %x[%i] slot 0 of <f64> frozen : f64
    %here = core.load %d[%i] slot 0 of <f64> : f64
    %less = arith.subf %here, %t fastmath<reassoc,nsz,contract> : f64
    core.store %less, %d[%i] slot 0 of <f64> : f64
    %next = arith.addi %i, %k : index
    %there = core.load %d[%next] slot 0 of <f64> : f64
    %more = arith.addf %there, %t fastmath<reassoc,nsz,contract> : f64
    core.store %more, %d[%next] slot 0 of <f64> : f64
  }
  func.return
}

// If %x is %d, a term may be a sum that an earlier iteration stored.
// CHECK-LABEL: @recurrence
// CHECK-NOT:     core.alloc
func.func @recurrence(%d: !core.ref, %x: !core.ref, %n: index, %k: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
    %t = core.load %x[%i] slot 0 of <f64> : f64
    %here = core.load %d[%i] slot 0 of <f64> : f64
    %less = arith.subf %here, %t fastmath<reassoc,nsz,contract> : f64
    core.store %less, %d[%i] slot 0 of <f64> : f64
    %next = arith.addi %i, %k : index
    %there = core.load %d[%next] slot 0 of <f64> : f64
    %more = arith.addf %there, %t fastmath<reassoc,nsz,contract> : f64
    core.store %more, %d[%next] slot 0 of <f64> : f64
  }
  func.return
}

// A multiple of the count parts two rows, which do not overlap.
// CHECK-LABEL: @distant_rows
// CHECK-NOT:     core.alloc
func.func @distant_rows(%d: !core.ref, %t: f64, %n: index, %rows: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %k = arith.muli %rows, %n : index
  scf.for %i = %c0 to %n step %c1 {
    %here = core.load %d[%i] slot 0 of <f64> : f64
    %less = arith.subf %here, %t fastmath<reassoc,nsz,contract> : f64
    core.store %less, %d[%i] slot 0 of <f64> : f64
    %next = arith.addi %i, %k : index
    %there = core.load %d[%next] slot 0 of <f64> : f64
    %more = arith.addf %there, %t fastmath<reassoc,nsz,contract> : f64
    core.store %more, %d[%next] slot 0 of <f64> : f64
  }
  func.return
}
