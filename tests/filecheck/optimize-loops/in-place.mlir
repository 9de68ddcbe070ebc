// RUN: tanoak-opt %s -p transform-loops,finish-loops --split-input-file | filecheck %s

// CHECK-LABEL: @outer_product
// CHECK-NOT:     core.alloc
// CHECK-NOT:     core.matmul
// CHECK:         arith.mulf
// CHECK:         core.store {{.*}}, %out[{{.*}} first
// CHECK-NOT:     core.store
func.func @outer_product(%u: !core.ref, %v: !core.ref, %out: !core.ref, %count: index, %m: index, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %size = arith.muli %m, %n : index
  scf.for %i = %c0 to %count step %c1 {
    %t = core.alloc %size of <f64>
    core.matmul [%m, %n, %c1] (%t, %c0, %n, %c1) (%u, %i, %c1, %c1) (%v, %c0, %c1, %c1) : f64
    %base = arith.muli %i, %size : index
    scf.for %k = %c0 to %size step %c1 {
      %x = core.load %t[%k] slot 0 of <f64> : f64
      %at = arith.addi %base, %k : index
      core.store %x, %out[%at] slot 0 of <f64> first : f64
    } {core.independent}
  }
  func.return
}

// -----

// A factor changes before the copy, so the product stays where it is, and is made in the slice.
// CHECK-LABEL: @changed_factor
// CHECK-NOT:     core.alloc
// CHECK:         core.store {{.*}}, %out[{{.*}} first
// CHECK:         core.matmul [%m, %n, {{[^ ]*}}] (%out,
// CHECK-NEXT:    core.store %two, %v
// CHECK-NOT:     core.store
func.func @changed_factor(%u: !core.ref, %v: !core.ref, %out: !core.ref, %count: index, %m: index, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %two = arith.constant 2.0 : f64
  %size = arith.muli %m, %n : index
  scf.for %i = %c0 to %count step %c1 {
    %t = core.alloc %size of <f64>
    core.matmul [%m, %n, %c1] (%t, %c0, %n, %c1) (%u, %i, %c1, %c1) (%v, %c0, %c1, %c1) : f64
    core.store %two, %v[%i] slot 0 of <f64> : f64
    %base = arith.muli %i, %size : index
    scf.for %k = %c0 to %size step %c1 {
      %x = core.load %t[%k] slot 0 of <f64> : f64
      %at = arith.addi %base, %k : index
      core.store %x, %out[%at] slot 0 of <f64> first : f64
    } {core.independent}
  }
  func.return
}

// -----

// Only a part of the array is copied, so the rest would overrun the slice.
// CHECK-LABEL: @longer_than_its_slice
// CHECK:         core.alloc
// CHECK:         core.matmul
func.func @longer_than_its_slice(%u: !core.ref, %v: !core.ref, %out: !core.ref, %count: index, %m: index, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %size = arith.muli %m, %n : index
  scf.for %i = %c0 to %count step %c1 {
    %t = core.alloc %size of <f64>
    core.matmul [%m, %n, %c1] (%t, %c0, %n, %c1) (%u, %i, %c1, %c1) (%v, %c0, %c1, %c1) : f64
    %base = arith.muli %i, %n : index
    scf.for %k = %c0 to %n step %c1 {
      %x = core.load %t[%k] slot 0 of <f64> : f64
      %at = arith.addi %base, %k : index
      core.store %x, %out[%at] slot 0 of <f64> first : f64
    } {core.independent}
  }
  func.return
}
