// RUN: tanoak-opt %s -p finish-loops --split-input-file | filecheck %s

// CHECK-LABEL: @two_pieces
// CHECK-NOT:     %t = core.alloc
// CHECK:           arith.mulf %head, %head
// CHECK-NEXT:      core.store %{{.*}}, %y[%i]
// CHECK:           arith.mulf %tail, %tail
// CHECK-NEXT:      core.store %{{.*}}, %y[%at]
// CHECK-NOT:     scf.for
func.func @two_pieces(%x: !core.ref, %a: index, %b: index) -> !core.ref {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = arith.addi %a, %b : index
  %t = core.alloc %n of <f64> uninitialized
  scf.for %i = %c0 to %a step %c1 {
    %head = core.load %x[%i] slot 0 of <f64> : f64
    core.store %head, %t[%i] slot 0 of <f64> first : f64
  } {core.independent}
  scf.for %j = %c0 to %b step %c1 {
    %tail = core.load %x[%j] slot 0 of <f64> : f64
    %at = arith.addi %a, %j : index
    core.store %tail, %t[%at] slot 0 of <f64> first : f64
  } {core.independent}
  %y = core.alloc %n of <f64>
  scf.for %k = %c0 to %n step %c1 {
    %item = core.load %t[%k] slot 0 of <f64> : f64
    %square = arith.mulf %item, %item : f64
    core.store %square, %y[%k] slot 0 of <f64> : f64
  } {core.independent}
  func.return %y : !core.ref
}

// -----

// The reader overwrites what the second piece has yet to read.
// CHECK-LABEL: @overwrites_a_source
// CHECK:         core.load %t[%k]
func.func @overwrites_a_source(%x: !core.ref, %a: index, %b: index) -> !core.ref {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = arith.addi %a, %b : index
  %t = core.alloc %n of <f64> uninitialized
  scf.for %i = %c0 to %a step %c1 {
    %head = core.load %x[%i] slot 0 of <f64> : f64
    core.store %head, %t[%i] slot 0 of <f64> first : f64
  } {core.independent}
  scf.for %j = %c0 to %b step %c1 {
    %tail = core.load %x[%j] slot 0 of <f64> : f64
    %at = arith.addi %a, %j : index
    core.store %tail, %t[%at] slot 0 of <f64> first : f64
  } {core.independent}
  scf.for %k = %c0 to %n step %c1 {
    %item = core.load %t[%k] slot 0 of <f64> : f64
    %square = arith.mulf %item, %item : f64
    core.store %square, %x[%k] slot 0 of <f64> : f64
  } {core.independent}
  func.return %x : !core.ref
}
