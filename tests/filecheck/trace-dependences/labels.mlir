// RUN: tanoak-opt %s --split-input-file -p trace-dependences | filecheck %s

// A function of one operand passes its label on. A product joins two, and so does a maximum.
func.func private @f(%x: f64, %y: f64) -> f64 {
  %sine = math.sin %x : f64
  %product = arith.mulf %sine, %y : f64
  %larger = arith.maximumf %product, %x : f64
  func.return %larger : f64
}

func.func @main(%x: f64, %of_x: f64, %of_y: f64) -> (f64, !core.ref) {
  %z, %of_z, %joins = core.trace @f(%x, %x) wrt [0, 1] of [0] given (%of_x, %of_y)
    : (f64, f64) (f64, f64) -> (f64, f64, !core.ref)
  func.return %of_z, %joins : f64, !core.ref
}

// CHECK-LABEL: func.func private @f_jvp
// CHECK:         %sine = math.sin %x
// CHECK-NEXT:    %product = arith.mulf %sine, %y
// CHECK-NEXT:    %[[X:.*]] = arith.bitcast %d_x
// CHECK-NEXT:    %[[Y:.*]] = arith.bitcast %d_y
// CHECK-NEXT:    core.join %joins{{ ?}}(%[[X]], %[[Y]] : i64, i64)
// CHECK:         arith.maximumf
// CHECK:         core.join %joins
// CHECK-LABEL: func.func @main
// CHECK:         %[[TAPE:.*]] = core.new_tape
// CHECK-NEXT:    func.call @f_jvp(%x, %x, %of_x, %of_y, %[[TAPE]])
// CHECK-NEXT:    core.take_joins %[[TAPE]]

// -----

// A hash is plain arithmetic. A select that the inputs do not decide keeps one operand.
func.func private @f(%x: f64, %y: f64, %flag: i1) -> f64 {
  %sum = arith.addf %x, %y : f64
  %chosen = arith.select %flag, %sum, %x : f64
  func.return %chosen : f64
}

func.func @main(%x: f64, %flag: i1, %of_x: f64, %of_y: f64) -> f64 {
  %z, %of_z, %joins = core.trace @f(%x, %x, %flag) wrt [0, 1] of [0] given (%of_x, %of_y)
    {ad.hashed} : (f64, f64, i1) (f64, f64) -> (f64, f64, !core.ref)
  func.return %of_z : f64
}

// CHECK-LABEL: func.func private @f_jvp
// CHECK-NOT:     core.join
// CHECK:         arith.muli
// CHECK:         %d_chosen = arith.select %flag, %d_sum, %d_x
// CHECK-LABEL: func.func @main
// CHECK:         core.null : !core.tape
