!Grid = tensor<?x?xf64>
!Row = tensor<?xf64>
!Batch = tensor<?x?x?xf64>

ml_program.global private mutable @global_seed(dense<0> : tensor<i64>) : tensor<i64>

func.func @descending(%a: !Grid, %tags: tensor<?x?xi64>) -> (!Grid, tensor<?x?xi64>) {
  %r:2 = tm_tensor.sort dimension(0) outs(%a, %tags : !Grid, tensor<?x?xi64>) {
  ^bb0(%x: f64, %y: f64, %i: i64, %j: i64):
    %stays = arith.cmpf oge, %x, %y : f64
    tm_tensor.yield %stays : i1
  } -> !Grid, tensor<?x?xi64>
  return %r#0, %r#1 : !Grid, tensor<?x?xi64>
}

func.func @running_sums(%a: !Grid, %totals: !Row) -> (!Grid, !Row) {
  %r:2 = tm_tensor.scan dimension(1) inclusive(true) ins(%a : !Grid) outs(%a, %totals : !Grid, !Row) {
  ^bb0(%total: f64, %x: f64):
    %sum = arith.addf %total, %x : f64
    tm_tensor.yield %sum : f64
  } -> !Grid, !Row
  return %r#0, %r#1 : !Grid, !Row
}

func.func @subtract_rows(%a: !Grid, %at: tensor<?x1xi32>, %rows: !Grid) -> !Grid {
  %r = tm_tensor.scatter {dimension_map = array<i64: 0>} unique_indices(false)
      ins(%rows, %at : !Grid, tensor<?x1xi32>) outs(%a : !Grid) {
  ^bb0(%update: f64, %old: f64):
    %new = arith.subf %old, %update : f64
    tm_tensor.yield %new : f64
  } -> !Grid
  return %r : !Grid
}

func.func @attend(%q: !Batch, %k: !Batch, %v: !Batch, %mask: tensor<?x?x?xi1>) -> !Batch {
  %r = tm_tensor.attention ins(%q, %k, %v, %mask : !Batch, !Batch, !Batch, tensor<?x?x?xi1>)
    outs(%q : !Batch) -> !Batch
  return %r : !Batch
}

memref.global "private" constant @offsets : memref<2xf32> = dense_resource<torch_tensor_2_torch.float32>

func.func @weights() -> (tensor<2xf32>, tensor<3xi1>, f32) {
  %floats = arith.constant dense_resource<torch_tensor_2_torch.float32> : tensor<2xf32>
  %flags = arith.constant dense_resource<"a mask"> : tensor<3xi1>
  %offsets = memref.get_global @offsets : memref<2xf32>
  %c1 = arith.constant 1 : index
  %last = memref.load %offsets[%c1] : memref<2xf32>
  return %floats, %flags, %last : tensor<2xf32>, tensor<3xi1>, f32
}

{-#
  dialect_resources: {
    builtin: {
      torch_tensor_2_torch.float32: "0x04000000000040400000A0C0",
      "a mask": "0x01000000010001"
    }
  },
  external_resources: { mlir_reproducer: { pipeline: "builtin.module()", verify_each: true } }
#-}
