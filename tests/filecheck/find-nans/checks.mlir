// RUN: tanoak-opt %s -p find-nans | filecheck %s
// RUN: tanoak-opt %s -p 'find-nans{values=false},differentiate-round,label-nans' | filecheck %s --check-prefix=LABELS

// The root may make a NaN, and is checked. The maximum only passes one on.
// CHECK-LABEL: func.func private @root
// CHECK:         %root = math.sqrt %x
// CHECK:         core.check %{{.*}}, "FloatingPointError", "a value became infinite"
// CHECK:         core.check %{{.*}}, "FloatingPointError", "a value became NaN"
// CHECK-NEXT:    %greater = arith.maximumf %root, %x
// CHECK-NEXT:    func.return %greater
func.func private @root(%x: f64) -> f64 {
  %root = math.sqrt %x : f64
  %greater = arith.maximumf %root, %x : f64
  func.return %greater : f64
}

// CHECK-LABEL: func.func @slope
// CHECK:         core.forward
// CHECK:         core.check %{{.*}}, "FloatingPointError", "a derivative has the bits {}"
func.func @slope(%x: f64, %dx: f64) -> f64 {
  %y, %dy = ad.jvp @root(%x) wrt [0] along(%dx) : (f64, f64) -> (f64, f64)
  func.return %dy : f64
}

// The product of the chain rule is replaced by its label unless it is finite or a label already.
// LABELS-NOT:   "a value became
// LABELS-LABEL: func.func private @root_jvp
// LABELS:         %[[TANGENT:.*]] = core.scale
// LABELS:         %[[LABEL:.*]] = arith.bitcast %{{.*}} : i64 to f64
// LABELS:         arith.select %{{.*}}, %[[TANGENT]], %[[LABEL]] : f64
// LABELS-LABEL: func.func @slope
// LABELS:         scf.if
// LABELS:           func.call @report_label
// LABELS-LABEL: func.func private @report_label
// LABELS:         "a derivative became infinite"
// LABELS:         "a derivative became NaN"
