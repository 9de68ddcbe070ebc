// A template for the rule of the eigenvectors and eigenvalues of symmetric matrices, of which only
// one triangle is read. `routines.py` fills it in.

// In the basis of the vectors, the change's diagonal moves the values and the rest turns the vectors.
func.func private @$name.jvp(%matrices: !Matrices, %given: !Matrices) -> (!Result, !Result) {
  %result = func.call @$name.flat(%matrices) : (!Matrices) -> !Result
  %vectors = agg.get %result[0] : !Result -> !Matrices
  %values = agg.get %result[1] : !Result -> !Values
  %change = tensor.generate {
  ^bb0(%b: index, %i: index, %j: index):
    %is_read = arith.cmpi $in_triangle, %i, %j : index
    %own = tensor.extract %given[%b, %i, %j] : !Matrices
    %mirror = tensor.extract %given[%b, %j, %i] : !Matrices
    %element = arith.select %is_read, %own, %mirror : $float
    tensor.yield %element : $float
  } : !Matrices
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
