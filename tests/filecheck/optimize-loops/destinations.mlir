// RUN: tanoak-opt %s -p transform-loops --split-input-file | filecheck %s

// CHECK-LABEL: @same_element
// CHECK-NOT:     core.alloc
// CHECK:         %x = core.load %a[%at]
// CHECK-NEXT:    %square = arith.mulf
// CHECK-NEXT:    core.store %square, %a[%at]
func.func @same_element(%a: !core.ref, %b: !core.ref, %rows: index, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %size = arith.muli %rows, %n : index
  %t = core.alloc %size of <f64> uninitialized
  scf.for %k = %c0 to %size step %c1 {
    %x = core.load %a[%k] slot 0 of <f64> : f64
    %square = arith.mulf %x, %x : f64
    core.store %square, %t[%k] slot 0 of <f64> first : f64
  } {core.independent}
  %frozen = core.freeze %t
  scf.for %i = %c0 to %rows step %c1 {
    %start = arith.muli %i, %n : index
    scf.for %j = %c0 to %n step %c1 {
      %at = arith.addi %start, %j : index
      %y = core.load %frozen[%at] slot 0 of <f64> frozen : f64
      core.store %y, %a[%at] slot 0 of <f64> : f64
    } {core.independent}
  } {core.independent}
  func.return
}

// -----

// In place, each iteration would read what the last one wrote.
// CHECK-LABEL: @earlier_element
// CHECK:         core.alloc
func.func @earlier_element(%a: !core.ref, %b: !core.ref, %rows: index, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %size = arith.muli %rows, %n : index
  %t = core.alloc %size of <f64> uninitialized
  scf.for %k = %c0 to %size step %c1 {
    %before = arith.subi %k, %c1 : index
    %x = core.load %a[%before] slot 0 of <f64> : f64
    %square = arith.mulf %x, %x : f64
    core.store %square, %t[%k] slot 0 of <f64> first : f64
  } {core.independent}
  %frozen = core.freeze %t
  scf.for %i = %c0 to %rows step %c1 {
    %start = arith.muli %i, %n : index
    scf.for %j = %c0 to %n step %c1 {
      %at = arith.addi %start, %j : index
      %y = core.load %frozen[%at] slot 0 of <f64> frozen : f64
      core.store %y, %a[%at] slot 0 of <f64> : f64
    } {core.independent}
  } {core.independent}
  func.return
}

// -----

// CHECK-LABEL: @possible_alias
// CHECK:         core.alloc
func.func @possible_alias(%a: !core.ref, %b: !core.ref, %rows: index, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %size = arith.muli %rows, %n : index
  %t = core.alloc %size of <f64> uninitialized
  scf.for %k = %c0 to %size step %c1 {
    %x = core.load %b[%k] slot 0 of <f64> : f64
    %square = arith.mulf %x, %x : f64
    core.store %square, %t[%k] slot 0 of <f64> first : f64
  } {core.independent}
  %frozen = core.freeze %t
  scf.for %i = %c0 to %rows step %c1 {
    %start = arith.muli %i, %n : index
    scf.for %j = %c0 to %n step %c1 {
      %at = arith.addi %start, %j : index
      %y = core.load %frozen[%at] slot 0 of <f64> frozen : f64
      core.store %y, %a[%at] slot 0 of <f64> : f64
    } {core.independent}
  } {core.independent}
  func.return
}
