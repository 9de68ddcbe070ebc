// RUN: tanoak-opt %s -p differentiate --split-input-file | filecheck %s

// The sum's cotangent is known beforehand, so one loop does both sweeps and nothing is saved.
func.func private @total(%v: tensor<?xf64>, %n: index) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f64
  %y = scf.for %i = %c0 to %n step %c1 iter_args(%sum = %zero) -> (f64) {
    %x = tensor.extract %v[%i] : tensor<?xf64>
    %e = math.exp %x : f64
    %next = arith.addf %sum, %e : f64
    scf.yield %next : f64
  }
  func.return %y : f64
}

func.func @fused(%v: tensor<?xf64>, %n: index) -> tensor<?xf64> {
  %d = ad.gradient @total(%v, %n) wrt [0] : (tensor<?xf64>, index) -> tensor<?xf64>
  func.return %d : tensor<?xf64>
}

// CHECK:      builtin.module {
// CHECK-NEXT:   func.func @fused(%v: !core.ref, %v_size0: index, %n: index) -> (!core.ref, index) attributes {core.signature = (tensor<?xf64>, index) -> tensor<?xf64>, core.names = ["v", "n"]} {
// CHECK-NEXT:     %c0 = arith.constant 0 : index
// CHECK-NEXT:     %c1 = arith.constant 1 : index
// CHECK-NEXT:     %d_v = core.zeros(%v) : (!core.ref) -> !core.ref
// CHECK-NEXT:     scf.for %i = %c0 to %n step %c1 {
// CHECK-NEXT:       %0 = arith.cmpi ult, %i, %v_size0 : index
// CHECK-NEXT:       core.check %0, "IndexError", "index {} is out of bounds for size {}" (%i, %v_size0 : index, index)
// CHECK-NEXT:       %x = core.load %v[%i] slot 0 of <f64> frozen : f64
// CHECK-NEXT:       %e = math.exp %x : f64
// CHECK-NEXT:       %1 = core.load %d_v[%i] slot 0 of <f64> : f64
// CHECK-NEXT:       %2 = arith.addf %1, %e fastmath<reassoc,nsz,contract> : f64
// CHECK-NEXT:       core.store %2, %d_v[%i] slot 0 of <f64> : f64
// CHECK-NEXT:     }
// CHECK-NEXT:     %d_v_1 = core.freeze %d_v
// CHECK-NEXT:     func.return %d_v_1, %v_size0 : !core.ref, index
// CHECK-NEXT:   }
// CHECK-NEXT: }

// -----

// Here it depends on the sum. The terms are saved in an array, and both loops count upward.
func.func private @log_total(%v: tensor<?xf64>, %n: index) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f64
  %total = scf.for %i = %c0 to %n step %c1 iter_args(%sum = %zero) -> (f64) {
    %x = tensor.extract %v[%i] : tensor<?xf64>
    %e = math.exp %x : f64
    %next = arith.addf %sum, %e : f64
    scf.yield %next : f64
  }
  %y = math.log %total : f64
  func.return %y : f64
}

func.func @saved(%v: tensor<?xf64>, %n: index) -> tensor<?xf64> {
  %d = ad.gradient @log_total(%v, %n) wrt [0] : (tensor<?xf64>, index) -> tensor<?xf64>
  func.return %d : tensor<?xf64>
}

// CHECK:      builtin.module {
// CHECK-NEXT:   func.func @saved(%v: !core.ref, %v_size0: index, %n: index) -> (!core.ref, index) attributes {core.signature = (tensor<?xf64>, index) -> tensor<?xf64>, core.names = ["v", "n"]} {
// CHECK-NEXT:     %0 = arith.constant 1.000000e+00 : f64
// CHECK-NEXT:     %c0 = arith.constant 0 : index
// CHECK-NEXT:     %c1 = arith.constant 1 : index
// CHECK-NEXT:     %zero = arith.constant 0.000000e+00 : f64
// CHECK-NEXT:     %1 = arith.constant true
// CHECK-NEXT:     %d_v = core.zeros(%v) : (!core.ref) -> !core.ref
// CHECK-NEXT:     %2 = arith.maxsi %n, %c0 : index
// CHECK-NEXT:     %3 = core.alloc %2 of <f64> uninitialized
// CHECK-NEXT:     %total = scf.for %i = %c0 to %n step %c1 iter_args(%sum = %zero) -> (f64) {
// CHECK-NEXT:       %4 = arith.cmpi ult, %i, %v_size0 : index
// CHECK-NEXT:       core.check %4, "IndexError", "index {} is out of bounds for size {}" (%i, %v_size0 : index, index)
// CHECK-NEXT:       %x = core.load %v[%i] slot 0 of <f64> frozen : f64
// CHECK-NEXT:       %e = math.exp %x : f64
// CHECK-NEXT:       %next = arith.addf %sum, %e : f64
// CHECK-NEXT:       core.store %e, %3[%i] slot 0 of <f64> first : f64
// CHECK-NEXT:       scf.yield %next : f64
// CHECK-NEXT:     }
// CHECK-NEXT:     %saved = core.freeze %3
// CHECK-NEXT:     %d_total = arith.divf %0, %total : f64
// CHECK-NEXT:     scf.for %i_1 = %c0 to %n step %c1 {
// CHECK-NEXT:       %e_1 = core.load %saved[%i_1] slot 0 of <f64> frozen : f64
// CHECK-NEXT:       %d_x = core.scale_tracked %d_total, %e_1 absorbable, %1 : f64
// CHECK-NEXT:       %5 = core.load %d_v[%i_1] slot 0 of <f64> : f64
// CHECK-NEXT:       %6 = arith.addf %5, %d_x fastmath<reassoc,nsz,contract> : f64
// CHECK-NEXT:       core.store %6, %d_v[%i_1] slot 0 of <f64> : f64
// CHECK-NEXT:     } {core.independent}
// CHECK-NEXT:     %d_v_1 = core.freeze %d_v
// CHECK-NEXT:     func.return %d_v_1, %v_size0 : !core.ref, index
// CHECK-NEXT:   }
// CHECK-NEXT: }
