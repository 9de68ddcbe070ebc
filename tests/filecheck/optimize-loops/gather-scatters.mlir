// RUN: tanoak-opt %s -p gather-scatters | filecheck %s

// CHECK-LABEL: func.func @neighbours
// CHECK:         core.same %d, %seed
// CHECK:         scf.if
// CHECK:           [[REST:%\w+]], {{%\w+}} = scf.for {{.*}} iter_args([[CARRIED:%\w+]] =
// CHECK:             [[TERMS:%\w+]] = arith.addf [[CARRIED]], %t
// CHECK:             arith.addf {{%\w+}}, [[TERMS]]
// CHECK-NEXT:        core.store {{%\w+}}, %d[%j]
// CHECK-NEXT:        scf.yield
// CHECK:           arith.addf {{%\w+}}, [[REST]]
// CHECK-NEXT:      core.store
// CHECK:         } {core.cold}
func.func @neighbours(%d: !core.ref, %seed: !core.ref, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %j = %c0 to %n step %c1 {
    %t = core.load %seed[%j] slot 0 of <f64> : f64
    %here = core.load %d[%j] slot 0 of <f64> : f64
    %sum = arith.addf %here, %t fastmath<reassoc,nsz,contract> : f64
    core.store %sum, %d[%j] slot 0 of <f64> : f64
    %k = arith.addi %j, %c1 : index
    %next = core.load %d[%k] slot 0 of <f64> : f64
    %difference = arith.subf %next, %t fastmath<reassoc,nsz,contract> : f64
    core.store %difference, %d[%k] slot 0 of <f64> : f64
  }
  func.return
}

// A term is read from the array, so the order of the additions matters.
// CHECK-LABEL: func.func @recurrence
// CHECK-NOT:     iter_args
// CHECK:         func.return
func.func @recurrence(%d: !core.ref, %t: f64, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %j = %c0 to %n step %c1 {
    %here = core.load %d[%j] slot 0 of <f64> : f64
    %sum = arith.addf %here, %t fastmath<reassoc,nsz,contract> : f64
    core.store %sum, %d[%j] slot 0 of <f64> : f64
    %k = arith.addi %j, %c1 : index
    %next = core.load %d[%k] slot 0 of <f64> : f64
    %total = arith.addf %next, %sum fastmath<reassoc,nsz,contract> : f64
    core.store %total, %d[%k] slot 0 of <f64> : f64
  }
  func.return
}
