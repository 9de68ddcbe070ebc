// RUN: tanoak-opt %s -p link-runner | filecheck %s

func.func private @printMemrefF32(memref<*xf32>)

// CHECK-LABEL: @show
// CHECK-NOT:     memref.cast
// CHECK:         core.print "Unranked Memref base@ = 0x0 rank = 1 offset = "
// CHECK:         scf.for
// CHECK:           memref.load %m
// CHECK-NOT:     func.call
// CHECK:         func.return
func.func @show(%m: memref<2xf32>) {
  %unranked = memref.cast %m : memref<2xf32> to memref<*xf32>
  func.call @printMemrefF32(%unranked) : (memref<*xf32>) -> ()
  func.return
}
