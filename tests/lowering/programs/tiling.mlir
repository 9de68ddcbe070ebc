!Grid = tensor<?x?xf64>
!Row = tensor<?xf64>

// Negates every `step`th row from `first` on, and notes the first element of each.
func.func @negate_rows(%a: !Grid, %notes: !Row, %first: index, %step: index) -> (!Grid, !Row) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %rows = tensor.dim %a, %c0 : !Grid
  %columns = tensor.dim %a, %c1 : !Grid
  %r:2 = scf.forall (%i) = (%first) to (%rows) step (%step)
      shared_outs(%out = %a, %noted = %notes) -> (!Grid, !Row) {
    %row = tensor.extract_slice %out[%i, 0] [1, %columns] [1, 1] : !Grid to !Row
    %negated = arith.negf %row : !Row
    %start = tensor.extract_slice %row[0] [1] [1] : !Row to tensor<1xf64>
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %negated into %out[%i, 0] [1, %columns] [1, 1] : !Row into !Grid
      tensor.parallel_insert_slice %start into %noted[%i] [1] [1] : tensor<1xf64> into !Row
    }
  }
  return %r#0, %r#1 : !Grid, !Row
}

func.func @transpose_memory(%a: memref<3x4xf64>) -> memref<4x3xf64> {
  %t = memref.alloc() : memref<4x3xf64>
  scf.forall (%i, %j) in (3, 4) {
    %x = memref.load %a[%i, %j] : memref<3x4xf64>
    memref.store %x, %t[%j, %i] : memref<4x3xf64>
  }
  return %t : memref<4x3xf64>
}

func.func @blocks(%a: tensor<3x4xf64>, %padding: f64) -> (tensor<2x2x2x2xf64>, tensor<3x4xf64>) {
  %empty = tensor.empty() : tensor<2x2x2x2xf64>
  %tiles = linalg.pack %a padding_value(%padding : f64) outer_dims_perm = [1, 0]
    inner_dims_pos = [1, 0] inner_tiles = [2, 2] into %empty
    : tensor<3x4xf64> -> tensor<2x2x2x2xf64>
  %plain = tensor.empty() : tensor<3x4xf64>
  %back = linalg.unpack %tiles outer_dims_perm = [1, 0] inner_dims_pos = [1, 0] inner_tiles = [2, 2]
    into %plain : tensor<2x2x2x2xf64> -> tensor<3x4xf64>
  return %tiles, %back : tensor<2x2x2x2xf64>, tensor<3x4xf64>
}

func.func @chunks(%v: !Row, %count: index, %size: index) -> !Grid {
  %empty = tensor.empty(%count, %size) : !Grid
  %tiles = linalg.pack %v inner_dims_pos = [0] inner_tiles = [%size] into %empty : !Row -> !Grid
  return %tiles : !Grid
}
