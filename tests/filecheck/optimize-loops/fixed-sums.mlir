// RUN: tanoak-opt %s -p promote-fixed-sums | filecheck %s

// The two arrays may be one, but sums commute.
// CHECK-LABEL: @row
// CHECK:         %[[TOTAL:.*]] = scf.for {{.*}} -> (f64)
// CHECK-NOT:       %d[
// CHECK:           arith.extf %t
// CHECK-NEXT:      arith.subf
// CHECK:           core.store %more, %e[%i]
// CHECK:         scf.if
// CHECK-NEXT:      %[[TERM:.*]] = arith.truncf %[[TOTAL]]
// CHECK-NEXT:      %[[OLD:.*]] = core.load %d[%k]
// CHECK-NEXT:      %[[NEW:.*]] = arith.addf %[[OLD]], %[[TERM]]
// CHECK-NEXT:      core.store %[[NEW]], %d[%k]
func.func @row(%d: !core.ref, %e: !core.ref, %x: !core.ref, %n: index, %k: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
    %t = core.load %x[%i] slot 0 of <f32> frozen : f32
    %here = core.load %d[%k] slot 0 of <f32> : f32
    %less = arith.subf %here, %t fastmath<reassoc,nsz,contract> : f32
    core.store %less, %d[%k] slot 0 of <f32> : f32
    %there = core.load %e[%i] slot 0 of <f32> : f32
    %more = arith.addf %there, %t fastmath<reassoc,nsz,contract> : f32
    core.store %more, %e[%i] slot 0 of <f32> : f32
  }
  func.return
}

// If %x is %d, a term may be the sum so far.
// CHECK-LABEL: @recurrence
// CHECK-NOT:     iter_args
func.func @recurrence(%d: !core.ref, %x: !core.ref, %n: index, %k: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
    %t = core.load %x[%i] slot 0 of <f64> : f64
    %here = core.load %d[%k] slot 0 of <f64> : f64
    %more = arith.addf %here, %t fastmath<reassoc,nsz,contract> : f64
    core.store %more, %d[%k] slot 0 of <f64> : f64
  }
  func.return
}
