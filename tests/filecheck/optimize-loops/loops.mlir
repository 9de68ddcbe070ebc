// RUN: tanoak-opt %s -p optimize-loops --split-input-file | filecheck %s

// The read of %scale moves out, under a guard for when the loop does not run.
func.func @hoisted(%v: tensor<?xf64>, %scale: tensor<?xf64>, %k: index) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f64
  %n = tensor.dim %v, %c0 : tensor<?xf64>
  %y = scf.for %i = %c0 to %n step %c1 iter_args(%sum = %zero) -> (f64) {
    %x = tensor.extract %v[%i] : tensor<?xf64>
    %s = tensor.extract %scale[%k] : tensor<?xf64>
    %next = math.fma %x, %s, %sum : f64
    scf.yield %next : f64
  }
  func.return %y : f64
}

// CHECK:      builtin.module {
// CHECK-NEXT:   func.func @hoisted(%v: !core.ref, %v_size0: index, %scale: !core.ref, %scale_size0: index, %k: index) -> f64 attributes {core.signature = (tensor<?xf64>, tensor<?xf64>, index) -> f64, core.names = ["v", "scale", "k"]} {
// CHECK-NEXT:     %c0 = arith.constant 0 : index
// CHECK-NEXT:     %c1 = arith.constant 1 : index
// CHECK-NEXT:     %zero = arith.constant 0.000000e+00 : f64
// CHECK-NEXT:     %0 = arith.cmpi ult, %k, %scale_size0 : index
// CHECK-NEXT:     %1 = arith.cmpi sle, %v_size0, %c0 : index
// CHECK-NEXT:     %2 = arith.ori %1, %0 : i1
// CHECK-NEXT:     core.check %2, "IndexError", "index {} is out of bounds for size {}" (%k, %scale_size0 : index, index)
// CHECK-NEXT:     %3 = arith.cmpi sgt, %v_size0, %c0 : index
// CHECK-NEXT:     %s = scf.if %3 -> (f64) {
// CHECK-NEXT:       %s_1 = core.load %scale[%k] slot 0 of <f64> frozen : f64
// CHECK-NEXT:       scf.yield %s_1 : f64
// CHECK-NEXT:     } else {
// CHECK-NEXT:       scf.yield %zero : f64
// CHECK-NEXT:     }
// CHECK-NEXT:     %y = scf.for %i = %c0 to %v_size0 step %c1 iter_args(%sum = %zero) -> (f64) {
// CHECK-NEXT:       %x = core.load %v[%i] slot 0 of <f64> frozen : f64
// CHECK-NEXT:       %next = math.fma %x, %s, %sum : f64
// CHECK-NEXT:       scf.yield %next : f64
// CHECK-NEXT:     }
// CHECK-NEXT:     func.return %y : f64
// CHECK-NEXT:   }
// CHECK-NEXT: }

// -----

// The loop is unrolled, and the array disappears.
func.func @small_array(%x: f64) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %powers = memref.alloca() : memref<4xf64>
  memref.store %x, %powers[%c0] : memref<4xf64>
  scf.for %i = %c0 to %c3 step %c1 {
    %j = arith.addi %i, %c1 : index
    %p = memref.load %powers[%i] : memref<4xf64>
    %q = arith.mulf %p, %x : f64
    memref.store %q, %powers[%j] : memref<4xf64>
  }
  %y = memref.load %powers[%c3] : memref<4xf64>
  func.return %y : f64
}

// CHECK:      builtin.module {
// CHECK-NEXT:   func.func @small_array(%x: f64) -> f64 attributes {core.signature = (f64) -> f64} {
// CHECK-NEXT:     %q = arith.mulf %x, %x : f64
// CHECK-NEXT:     %q_1 = arith.mulf %q, %x : f64
// CHECK-NEXT:     %q_2 = arith.mulf %q_1, %x : f64
// CHECK-NEXT:     func.return %q_2 : f64
// CHECK-NEXT:   }
// CHECK-NEXT: }

// -----

// A temporary that is read twice is still not made.
func.func @fused(%v: tensor<?xf64>) -> (tensor<?xf64>, tensor<?xf64>) {
  %e = math.exp %v : tensor<?xf64>
  %a = arith.addf %e, %v : tensor<?xf64>
  %b = arith.mulf %e, %a : tensor<?xf64>
  func.return %a, %b : tensor<?xf64>, tensor<?xf64>
}

// CHECK:      builtin.module {
// CHECK-NEXT:   func.func @fused(%v: !core.ref, %v_size0: index) -> (!core.ref, index, !core.ref, index) attributes {core.signature = (tensor<?xf64>) -> (tensor<?xf64>, tensor<?xf64>), core.names = ["v"]} {
// CHECK-NEXT:     %0 = arith.constant 0 : index
// CHECK-NEXT:     %1 = arith.constant 1 : index
// CHECK-NEXT:     %2 = core.alloc %v_size0 of <f64> uninitialized
// CHECK-NEXT:     %3 = core.alloc %v_size0 of <f64> uninitialized
// CHECK-NEXT:     scf.for %4 = %0 to %v_size0 step %1 {
// CHECK-NEXT:       %5 = core.load %v[%4] slot 0 of <f64> frozen : f64
// CHECK-NEXT:       %6 = math.exp %5 : f64
// CHECK-NEXT:       %7 = arith.addf %6, %5 : f64
// CHECK-NEXT:       core.store %7, %2[%4] slot 0 of <f64> first : f64
// CHECK-NEXT:       %8 = arith.mulf %6, %7 : f64
// CHECK-NEXT:       core.store %8, %3[%4] slot 0 of <f64> first : f64
// CHECK-NEXT:     } {core.independent}
// CHECK-NEXT:     %a = core.freeze %2
// CHECK-NEXT:     %b = core.freeze %3
// CHECK-NEXT:     func.return %a, %v_size0, %b, %v_size0 : !core.ref, index, !core.ref, index
// CHECK-NEXT:   }
// CHECK-NEXT: }

// -----

// One test before a triangular nest stands for every bounds check in it.
func.func @triangle(%v: tensor<?xf64>, %n: index) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f64
  %y = scf.for %i = %c0 to %n step %c1 iter_args(%outer = %zero) -> (f64) {
    %row = scf.for %j = %c0 to %i step %c1 iter_args(%sum = %outer) -> (f64) {
      %k = arith.subi %i, %j : index
      %x = tensor.extract %v[%k] : tensor<?xf64>
      %next = arith.addf %sum, %x : f64
      scf.yield %next : f64
    }
    scf.yield %row : f64
  }
  func.return %y : f64
}

// CHECK:      builtin.module {
// CHECK-NEXT:   func.func @triangle(%v: !core.ref, %v_size0: index, %n: index) -> f64 attributes {core.signature = (tensor<?xf64>, index) -> f64, core.names = ["v", "n"]} {
// CHECK-NEXT:     %c0 = arith.constant 0 : index
// CHECK-NEXT:     %c1 = arith.constant 1 : index
// CHECK-NEXT:     %zero = arith.constant 0.000000e+00 : f64
// CHECK-NEXT:     %0 = arith.constant 1099511627776 : index
// CHECK-NEXT:     %1 = arith.constant -2 : index
// CHECK-NEXT:     %2 = arith.constant -1 : index
// CHECK-NEXT:     %3 = arith.ori %n, %v_size0 : index
// CHECK-NEXT:     %4 = arith.cmpi ult, %3, %0 : index
// CHECK-NEXT:     %5 = arith.addi %1, %n : index
// CHECK-NEXT:     %6 = arith.cmpi slt, %5, %0 : index
// CHECK-NEXT:     %7 = arith.addi %2, %n : index
// CHECK-NEXT:     %8 = arith.cmpi slt, %7, %0 : index
// CHECK-NEXT:     %9 = arith.muli %2, %n : index
// CHECK-NEXT:     %10 = arith.addi %9, %v_size0 : index
// CHECK-NEXT:     %11 = arith.cmpi sge, %10, %c0 : index
// CHECK-NEXT:     %12 = arith.andi %4, %6 : i1
// CHECK-NEXT:     %13 = arith.andi %12, %8 : i1
// CHECK-NEXT:     %14 = arith.andi %13, %11 : i1
// CHECK-NEXT:     %15 = scf.if %14 -> (f64) {
// CHECK-NEXT:       %y = scf.for %i = %c0 to %n step %c1 iter_args(%outer = %zero) -> (f64) {
// CHECK-NEXT:         %row = scf.for %j = %c0 to %i step %c1 iter_args(%sum = %outer) -> (f64) {
// CHECK-NEXT:           %k = arith.subi %i, %j : index
// CHECK-NEXT:           %x = core.load %v[%k] slot 0 of <f64> frozen : f64
// CHECK-NEXT:           %next = arith.addf %sum, %x : f64
// CHECK-NEXT:           scf.yield %next : f64
// CHECK-NEXT:         }
// CHECK-NEXT:         scf.yield %row : f64
// CHECK-NEXT:       }
// CHECK-NEXT:       scf.yield %y : f64
// CHECK-NEXT:     } else {
// CHECK-NEXT:       %y_1 = scf.for %i_1 = %c0 to %n step %c1 iter_args(%outer_1 = %zero) -> (f64) {
// CHECK-NEXT:         %row_1 = scf.for %j_1 = %c0 to %i_1 step %c1 iter_args(%sum_1 = %outer_1) -> (f64) {
// CHECK-NEXT:           %k_1 = arith.subi %i_1, %j_1 : index
// CHECK-NEXT:           %16 = arith.cmpi ult, %k_1, %v_size0 : index
// CHECK-NEXT:           core.check %16, "IndexError", "index {} is out of bounds for size {}" (%k_1, %v_size0 : index, index)
// CHECK-NEXT:           %x_1 = core.load %v[%k_1] slot 0 of <f64> frozen : f64
// CHECK-NEXT:           %next_1 = arith.addf %sum_1, %x_1 : f64
// CHECK-NEXT:           scf.yield %next_1 : f64
// CHECK-NEXT:         }
// CHECK-NEXT:         scf.yield %row_1 : f64
// CHECK-NEXT:       } {core.cold}
// CHECK-NEXT:       scf.yield %y_1 : f64
// CHECK-NEXT:     }
// CHECK-NEXT:     func.return %15 : f64
// CHECK-NEXT:   }
// CHECK-NEXT: }

// -----

// Every element is written before it is read, so the array needs no zeros.
func.func @first_writes(%n: index, %x: f64) -> memref<?xf64> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %sums = memref.alloc(%n) : memref<?xf64>
  scf.for %i = %c0 to %n step %c1 {
    %old = memref.load %sums[%i] : memref<?xf64>
    %new = arith.addf %old, %x : f64
    memref.store %new, %sums[%i] : memref<?xf64>
  }
  func.return %sums : memref<?xf64>
}

// CHECK:      builtin.module {
// CHECK-NEXT:   func.func @first_writes(%n: index, %x: f64) -> (!core.ref, index, index) attributes {core.signature = (index, f64) -> memref<?xf64>} {
// CHECK-NEXT:     %c0 = arith.constant 0 : index
// CHECK-NEXT:     %c1 = arith.constant 1 : index
// CHECK-NEXT:     %old = arith.constant 0.000000e+00 : f64
// CHECK-NEXT:     %0 = arith.cmpi sge, %n, %c0 : index
// CHECK-NEXT:     core.check %0, "ValueError", "size {} is negative" (%n : index)
// CHECK-NEXT:     %sums = core.alloc %n of <f64> uninitialized
// CHECK-NEXT:     scf.for %i = %c0 to %n step %c1 {
// CHECK-NEXT:       %new = arith.addf %old, %x : f64
// CHECK-NEXT:       core.store %new, %sums[%i] slot 0 of <f64> first : f64
// CHECK-NEXT:     }
// CHECK-NEXT:     func.return %sums, %c0, %n : !core.ref, index, index
// CHECK-NEXT:   }
// CHECK-NEXT: }
