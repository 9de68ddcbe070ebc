// RUN: tanoak-opt %s -p place-refcounts | filecheck %s
// RUN: tanoak-opt %s -p place-refcounts,place-refcounts | filecheck %s

// A read-only walk of a borrowed list counts nothing.
// CHECK-LABEL: @last
// CHECK-NOT: core.re{{tain|lease}}
// CHECK: func.return
func.func private @last(%list: !core.ref) -> index {
  %0 = arith.constant 0 : index
  %end = scf.while (%cell = %list) : (!core.ref) -> !core.ref {
    %rest = core.load %cell slot 1 of <f64, ref> frozen : !core.ref
    %tag = core.tag %rest
    %more = arith.cmpi ne, %tag, %0 : index
    scf.condition(%more) %rest : !core.ref
  } do {
  ^bb0(%next: !core.ref):
    scf.yield %next : !core.ref
  }
  %found = core.tag %end
  func.return %found : index
}

// A record takes one reference per slot. What is loaded from it leans on it.
// CHECK-LABEL: @lean
// CHECK:      %a = core.alloc
// CHECK-NEXT: core.retain %a
// CHECK-NEXT: %pair = core.record
// CHECK-NEXT: %first = core.load
// CHECK-NEXT: %length = core.length %first
// CHECK-NEXT: core.release %pair
// CHECK-NEXT: func.return
func.func @lean(%n: index) -> index {
  %a = core.alloc %n of <f64>
  %pair = core.record 0 (%a, %a : !core.ref, !core.ref) of <ref, ref>
  %first = core.load %pair slot 0 of <ref, ref> frozen : !core.ref
  %length = core.length %first
  func.return %length : index
}

// Each branch releases what it does not pass on, and retains what it only borrows.
// CHECK-LABEL: @choose
// CHECK:      scf.if
// CHECK-NEXT:   scf.yield %fresh
// CHECK-NEXT: } else {
// CHECK-NEXT:   core.release %fresh
// CHECK-NEXT:   core.retain %given
// CHECK-NEXT:   scf.yield %given
func.func @choose(%c: i1, %given: !core.ref, %n: index) -> !core.ref {
  %fresh = core.alloc %n of <f64>
  %chosen = scf.if %c -> (!core.ref) {
    scf.yield %fresh : !core.ref
  } else {
    scf.yield %given : !core.ref
  }
  func.return %chosen : !core.ref
}

// A private function owns a parameter that it thaws, and a public one does not.
// CHECK-LABEL: @thaws
// CHECK-NEXT: core.thaw
// CHECK-NEXT: func.return
func.func private @thaws(%t: !core.ref) -> !core.ref {
  %a, %reused = core.thaw %t of <f64>
  func.return %a : !core.ref
}

// CHECK-LABEL: @thaws_twice
// CHECK-NEXT: core.retain %t
// CHECK-NEXT: %u = func.call
// CHECK-NEXT: %v = func.call
// CHECK-NEXT: core.release %v
// CHECK-NEXT: func.return
func.func @thaws_twice(%t: !core.ref) {
  %u = func.call @thaws(%t) : (!core.ref) -> !core.ref
  %v = func.call @thaws(%u) : (!core.ref) -> !core.ref
  func.return
}

// What is loaded from a slot that may be overwritten needs its own count.
// CHECK-LABEL: @swap
// CHECK-NEXT: %old = core.load
// CHECK-NEXT: core.retain %old
// CHECK-NEXT: core.retain %new
// CHECK-NEXT: core.store
// CHECK-NEXT: func.return %old
func.func @swap(%cell: !core.ref, %new: !core.ref) -> !core.ref {
  %old = core.load %cell slot 0 of <ref> : !core.ref
  core.store %new, %cell slot 0 of <ref> : !core.ref
  func.return %old : !core.ref
}
