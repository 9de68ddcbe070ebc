// RUN: tanoak-opt %s -p fuse-elementwise | filecheck %s

!V = tensor<?xf64>
!M = tensor<?x?xf64>

// CHECK-LABEL: @only_one_reader
// CHECK-NEXT:    math.exp %x : tensor
// CHECK-NEXT:    math.sin %twice {core.fused}
// CHECK-NEXT:    arith.addf %once, %twice : tensor
func.func @only_one_reader(%x: !V) -> !V {
  %twice = math.exp %x : !V
  %once = math.sin %twice : !V
  %r = arith.addf %once, %twice : !V
  func.return %r : !V
}

// CHECK-LABEL: @not_into_a_broadcast
// CHECK-NOT:     core.fused
func.func @not_into_a_broadcast(%x: !V, %m: !M) -> !M {
  %e = math.exp %x : !V
  %r = linalg.broadcast ins(%e : !V) outs(%m : !M) dimensions = [0]
  func.return %r : !M
}

func.func private @peek(%m: memref<?xf64>, %i: index) -> f64 {
  %x = memref.load %m[%i] : memref<?xf64>
  func.return %x : f64
}

func.func private @poke(%m: memref<?xf64>, %i: index, %x: f64) {
  memref.store %x, %m[%i] : memref<?xf64>
  func.return
}

// CHECK-LABEL: @past_a_read_but_not_a_write
// CHECK:         %a = math.exp %t {core.fused}
// CHECK:         %b = math.sin %a : tensor
func.func @past_a_read_but_not_a_write(%m: memref<?xf64>, %i: index) -> !V {
  %t = bufferization.to_tensor %m : memref<?xf64> to !V
  %a = math.exp %t : !V
  %x = func.call @peek(%m, %i) : (memref<?xf64>, index) -> f64
  %b = math.sin %a : !V
  func.call @poke(%m, %i, %x) : (memref<?xf64>, index, f64) -> ()
  %r = math.cos %b : !V
  func.return %r : !V
}

// CHECK-LABEL: @a_fault_is_not_skipped
// CHECK-NOT:     core.fused
func.func @a_fault_is_not_skipped(%n: index, %i: index) -> index {
  %t = tensor.generate %n {
    ^bb0(%k: index):
      %holds = arith.cmpi ne, %k, %i : index
      cf.assert %holds, "met"
      tensor.yield %k : index
  } : tensor<?xindex>
  %r = tensor.extract %t[%i] : tensor<?xindex>
  func.return %r : index
}

// CHECK-LABEL: @sums_stay_out_of_costly_loops
// CHECK:         %cheap = linalg.reduce {{.*}}core.fused
// CHECK:         %costly = linalg.reduce
// CHECK-NOT:     core.fused
func.func @sums_stay_out_of_costly_loops(%m: !M, %start: !V) -> (!V, !V) {
  %cheap = linalg.reduce { arith.addf } ins(%m : !M) outs(%start : !V) dimensions = [1]
  %a = arith.negf %cheap : !V
  %costly = linalg.reduce { arith.addf } ins(%m : !M) outs(%start : !V) dimensions = [1]
  %b = math.exp %costly : !V
  func.return %a, %b : !V, !V
}

// CHECK-LABEL: @a_strided_factor_is_copied
// CHECK-NOT:     core.fused
func.func @a_strided_factor_is_copied(%m: !M, %x: memref<?xf64, strided<[2]>>, %start: !V) -> !V {
  %dense = linalg.copy ins(%x : memref<?xf64, strided<[2]>>) outs(%start : !V) -> !V
  %r = linalg.matvec ins(%m, %dense : !M, !V) outs(%start : !V) -> !V
  func.return %r : !V
}
