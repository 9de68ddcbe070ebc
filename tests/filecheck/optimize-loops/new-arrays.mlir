// RUN: tanoak-opt %s -p optimize-loops --split-input-file | filecheck %s

// Two bands are written without being read, and only what follows them is zeroed.
// CHECK-LABEL: @bands
// CHECK:         %[[D:.*]] = core.alloc %size of <f64> uninitialized
// CHECK-NOT:     core.load
// CHECK:           core.store %{{.*}}, %[[D]][%i] slot 0 of <f64> first
// CHECK-NOT:     core.load
// CHECK:           core.store %{{.*}}, %[[D]][%j] slot 0 of <f64> first
// CHECK:         %[[REST:.*]] = arith.subi %size
// CHECK-NEXT:    scf.for %{{.*}} to %[[REST]]
func.func @bands(%size: index, %n: index, %x: f64) -> !core.ref {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %d = core.alloc %size of <f64>
  scf.for %i = %c0 to %n step %c1 {
    %j = arith.addi %n, %i : index
    %a = core.load %d[%i] slot 0 of <f64> : f64
    %b = arith.addf %a, %x : f64
    core.store %b, %d[%i] slot 0 of <f64> : f64
    %p = core.load %d[%j] slot 0 of <f64> : f64
    %q = arith.subf %p, %x : f64
    core.store %q, %d[%j] slot 0 of <f64> : f64
  }
  func.return %d : !core.ref
}

// -----

// These two overlap, so the array starts from zeros.
// CHECK-LABEL: @neighbours
// CHECK-NOT:     uninitialized
// CHECK:         func.return
func.func @neighbours(%size: index, %n: index, %x: f64) -> !core.ref {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %d = core.alloc %size of <f64>
  scf.for %i = %c0 to %n step %c1 {
    %j = arith.addi %i, %c1 : index
    %a = core.load %d[%i] slot 0 of <f64> : f64
    %b = arith.addf %a, %x : f64
    core.store %b, %d[%i] slot 0 of <f64> : f64
    core.store %b, %d[%j] slot 0 of <f64> : f64
  }
  func.return %d : !core.ref
}

// -----

// The product is added onto a copy of the bias, and has no array of its own.
// CHECK-LABEL: @affine
// CHECK:         %[[Y:.*]] = core.alloc
// CHECK-NOT:     core.alloc
// CHECK-NOT:     arith.addf
// CHECK:         core.matmul [%m, %c1, %n] (%[[Y]],
func.func @affine(%w: !core.ref, %x: !core.ref, %b: !core.ref, %m: index, %n: index) -> !core.ref {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %t = core.alloc %m of <f64>
  core.matmul [%m, %c1, %n] (%t, %c0, %c1, %c1) (%w, %c0, %n, %c1) (%x, %c0, %c1, %c1) : f64
  %product = core.freeze %t
  %y = core.alloc %m of <f64> uninitialized
  scf.for %i = %c0 to %m step %c1 {
    %term = core.load %product[%i] slot 0 of <f64> frozen : f64
    %bias = core.load %b[%i] slot 0 of <f64> : f64
    %sum = arith.addf %term, %bias : f64
    core.store %sum, %y[%i] slot 0 of <f64> first : f64
  }
  func.return %y : !core.ref
}

// -----

// The real parts are written without being read, and the imaginary ones get their zeros on the way.
// CHECK-LABEL: @real_parts
// CHECK:         %[[D:.*]] = core.alloc %n of <f64, f64> uninitialized
// CHECK-NOT:     core.load
// CHECK:           core.store %{{.*}}, %[[D]][%i] slot 1 of <f64, f64> first
// CHECK-NEXT:      core.store %{{.*}}, %[[D]][%i] slot 0 of <f64, f64> first
func.func @real_parts(%n: index, %x: f64) -> !core.ref {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %d = core.alloc %n of <f64, f64>
  scf.for %i = %c0 to %n step %c1 {
    %a = core.load %d[%i] slot 0 of <f64, f64> : f64
    %b = arith.addf %a, %x : f64
    core.store %b, %d[%i] slot 0 of <f64, f64> : f64
  }
  func.return %d : !core.ref
}

// -----

// The term becomes the sum, once their lengths are seen to agree.
// CHECK-LABEL: @first_term
// CHECK:         %term = core.alloc
// CHECK-NOT:     core.alloc
// CHECK:         core.check
// CHECK-NEXT:    func.return %term
func.func @first_term(%n: index, %m: index, %i: index, %x: f64) -> !core.ref {
  %sum = core.alloc %m of <f64>
  %term = core.alloc %n of <f64>
  core.store %x, %term[%i] slot 0 of <f64> : f64
  %frozen = core.freeze %term
  core.accumulate %sum, %frozen : !core.ref, !core.ref
  func.return %sum : !core.ref
}

// -----

// CHECK-LABEL: @term_that_lives_on
// CHECK:         core.accumulate
func.func @term_that_lives_on(%n: index, %i: index, %x: f64) -> (!core.ref, !core.ref) {
  %sum = core.alloc %n of <f64>
  %term = core.alloc %n of <f64>
  core.store %x, %term[%i] slot 0 of <f64> : f64
  core.accumulate %sum, %term : !core.ref, !core.ref
  func.return %sum, %term : !core.ref, !core.ref
}
