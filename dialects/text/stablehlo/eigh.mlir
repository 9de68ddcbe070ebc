// A template for the eigenvectors and eigenvalues of symmetric matrices. `routines.py` fills it in.

!Matrices = tensor<$matrices>
!Values = tensor<$values>
!Result = tuple<!Matrices, !Values>
#each = affine_map<(b, i, j) -> (b, i, j)>
#mirrored = affine_map<(b, i, j) -> (b, j, i)>

func.func private @$name(%given: $given_matrices) -> ($given_matrices, $given_values, $info) {
  %flat = arith.constant dense<$flat_shape> : tensor<3xindex>
  %matrices = tensor.reshape %given(%flat) : ($given_matrices, tensor<3xindex>) -> !Matrices
  %symmetric = linalg.generic {indexing_maps = [#each, #mirrored, #each],
      iterator_types = ["parallel", "parallel", "parallel"]}
      ins(%matrices, %matrices : !Matrices, !Matrices) outs(%matrices : !Matrices) {
  ^bb0(%own: $float, %mirror: $float, %unused: $float):
    %i = linalg.index 1 : index
    %j = linalg.index 2 : index
    %is_given = arith.cmpi $in_triangle, %i, %j : index
    %element = arith.select %is_given, %own, %mirror : $float
    linalg.yield %element : $float
  } -> !Matrices
  %result = func.call @$name.symmetric(%symmetric) : (!Matrices) -> !Result
  %vectors = agg.get %result[0] : !Result -> !Matrices
  %values = agg.get %result[1] : !Result -> !Values
  %shape = arith.constant dense<$shape> : $shape_type
  %row_shape = arith.constant dense<$row_shape> : $row_shape_type
  %all_vectors = tensor.reshape %vectors(%shape) : (!Matrices, $shape_type) -> $given_matrices
  %all_values = tensor.reshape %values(%row_shape) : (!Values, $row_shape_type) -> $given_values
  %success = arith.constant dense<0> : $info
  func.return %all_vectors, %all_values, %success : $given_matrices, $given_values, $info
}

func.func private @$name.call(
    memref<$matrices> {bufferization.access = "read"}, memref<$matrices>, memref<$values>)
  attributes {fn.pure, fn.python = "tanoak.backend.spectral:eigh"}

func.func private @$name.symmetric(%matrices: !Matrices) -> !Result {
  %source = bufferization.to_buffer %matrices : !Matrices to memref<$matrices>
  %new_vectors = memref.alloc() : memref<$matrices>
  %new_values = memref.alloc() : memref<$values>
  func.call @$name.call(%source, %new_vectors, %new_values)
    : (memref<$matrices>, memref<$matrices>, memref<$values>) -> ()
  %vectors = bufferization.to_tensor %new_vectors : memref<$matrices> to !Matrices
  %values = bufferization.to_tensor %new_values : memref<$values> to !Values
  %result = agg.make(%vectors, %values) : (!Matrices, !Values) -> !Result
  func.return %result : !Result
}

ad.rule @$name.symmetric { jvp = @$name.jvp }

// In the basis of the vectors, the change's diagonal moves the values and the rest turns the vectors.
func.func private @$name.jvp(%matrices: !Matrices, %change: !Matrices) -> (!Result, !Result) {
  %result = func.call @$name.symmetric(%matrices) : (!Matrices) -> !Result
  %vectors = agg.get %result[0] : !Result -> !Matrices
  %values = agg.get %result[1] : !Result -> !Values
  %zeros = arith.constant dense<0.0> : !Matrices
  %rows = linalg.transpose ins(%vectors : !Matrices) outs(%zeros : !Matrices) permutation = [0, 2, 1]
  %left = linalg.batch_matmul ins(%rows, %change : !Matrices, !Matrices)
    outs(%zeros : !Matrices) -> !Matrices
  %in_basis = linalg.batch_matmul ins(%left, %vectors : !Matrices, !Matrices)
    outs(%zeros : !Matrices) -> !Matrices
  %d_values = tensor.generate {
  ^bb0(%b: index, %i: index):
    %diagonal = tensor.extract %in_basis[%b, %i, %i] : !Matrices
    tensor.yield %diagonal : $float
  } : !Values
  %turns = tensor.generate {
  ^bb0(%b: index, %i: index, %j: index):
    %is_diagonal = arith.cmpi eq, %i, %j : index
    %turn = scf.if %is_diagonal -> $float {
      %zero = arith.constant 0.0 : $float
      scf.yield %zero : $float
    } else {
      %coupling = tensor.extract %in_basis[%b, %i, %j] : !Matrices
      %own = tensor.extract %values[%b, %j] : !Values
      %other = tensor.extract %values[%b, %i] : !Values
      %gap = arith.subf %own, %other : $float
      %quotient = arith.divf %coupling, %gap : $float
      scf.yield %quotient : $float
    }
    tensor.yield %turn : $float
  } : !Matrices
  %d_vectors = linalg.batch_matmul ins(%vectors, %turns : !Matrices, !Matrices)
    outs(%zeros : !Matrices) -> !Matrices
  %tangent = agg.make(%d_vectors, %d_values) : (!Matrices, !Values) -> !Result
  func.return %result, %tangent : !Result, !Result
}
