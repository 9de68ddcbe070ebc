// RUN: tanoak-opt %s -p auto-parallelize --split-input-file | filecheck %s

// Only the outer loop is shared. Every row adds to the same cells of %columns.
// CHECK-LABEL: @column_sums
// CHECK:         %[[WORK:.*]] = arith.addi
// CHECK-NEXT:    scf.for
// CHECK-NEXT:      core.workshare %[[WORK]] sums(%columns : !core.ref)
// CHECK-NOT:     core.workshare
func.func @column_sums(%a: !core.ref, %m: index, %n: index) -> !core.ref {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %columns = core.alloc %n of <f64>
  scf.for %i = %c0 to %m step %c1 {
    %row = arith.muli %i, %n : index
    scf.for %j = %c0 to %n step %c1 {
      %at = arith.addi %row, %j : index
      %x = core.load %a[%at] slot 0 of <f64> frozen : f64
      %old = core.load %columns[%j] slot 0 of <f64> : f64
      %new = arith.addf %old, %x fastmath<reassoc> : f64
      core.store %new, %columns[%j] slot 0 of <f64> : f64
    }
  }
  func.return %columns : !core.ref
}

// -----

// The arguments may be one array, which only a large loop has to find out.
// CHECK-LABEL: @shifted
// CHECK:         %[[WORK:.*]] = scf.if
// CHECK:           core.same
// CHECK:         core.workshare %[[WORK]]
func.func @shifted(%to: !core.ref, %from: !core.ref, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
    %next = arith.addi %i, %c1 : index
    %x = core.load %from[%i] slot 0 of <f64> : f64
    core.store %x, %to[%next] slot 0 of <f64> : f64
  }
  func.return
}

// -----

// CHECK-LABEL: @refused
// CHECK-NOT:     core.workshare
func.func @refused(%a: !core.ref, %x: f64, %n: index, %limit: index) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c9 = arith.constant 9 : index
  // Too small.
  scf.for %i = %c0 to %c9 step %c1 {
    core.store %x, %a[%i] slot 0 of <f64> : f64
  }
  // The caller would see the stores that ran ahead of a fault.
  scf.for %i = %c0 to %n step %c1 {
    %ok = arith.cmpi ult, %i, %limit : index
    core.check %ok, "IndexError", "too far"
    core.store %x, %a[%i] slot 0 of <f64> : f64
  }
  // The cell is doubled, not added to.
  scf.for %i = %c0 to %n step %c1 {
    %once = core.load %a[%c0] slot 0 of <f64> : f64
    %again = core.load %a[%c0] slot 0 of <f64> : f64
    %new = arith.addf %once, %again fastmath<reassoc> : f64
    core.store %new, %a[%c0] slot 0 of <f64> : f64
  }
  // These sums must round as written.
  scf.for %i = %c0 to %n step %c1 {
    %old = core.load %a[%c0] slot 0 of <f64> : f64
    %new = arith.addf %old, %x : f64
    core.store %new, %a[%c0] slot 0 of <f64> : f64
  }
  %total = scf.for %i = %c0 to %n step %c1 iter_args(%sum = %x) -> (f64) {
    %next = arith.addf %sum, %x : f64
    scf.yield %next : f64
  }
  func.return %total : f64
}
