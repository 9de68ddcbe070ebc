// A template for the rule of the thin singular value decomposition. `routines.py` fills it in.

// As for `eigh`, but the longer vectors also move out of their own span.
func.func private @$name.jvp(%matrices: !Matrices, %change: !Matrices) -> (!Result, !Result) {
  %result = func.call @$name.flat(%matrices) : (!Matrices) -> !Result
  %values = agg.get %result[0] : !Result -> !Values
  %u = agg.get %result[1] : !Result -> !Left
  %vt = agg.get %result[2] : !Result -> !Right
  %zero = arith.constant 0.0 : $float
  %no_left = arith.constant dense<0.0> : !Left
  %no_right = arith.constant dense<0.0> : !Right
  %no_square = arith.constant dense<0.0> : !Square
  %along_v = linalg.batch_matmul_transpose_b ins(%change, %vt : !Matrices, !Right)
    outs(%no_left : !Left) -> !Left
  %along_u = linalg.batch_matmul_transpose_a ins(%u, %change : !Left, !Matrices)
    outs(%no_right : !Right) -> !Right
  %in_basis = linalg.batch_matmul_transpose_a ins(%u, %along_v : !Left, !Left)
    outs(%no_square : !Square) -> !Square
  %d_values = tensor.generate {
  ^bb0(%b: index, %i: index):
    %diagonal = tensor.extract %in_basis[%b, %i, %i] : !Square
    tensor.yield %diagonal : $float
  } : !Values

  %inside_u = linalg.batch_matmul ins(%u, %in_basis : !Left, !Square) outs(%no_left : !Left) -> !Left
  %outside_u = arith.subf %along_v, %inside_u : !Left
  %escape_u = tensor.generate {
  ^bb0(%b: index, %i: index, %j: index):
    %is_tall = arith.constant $is_tall
    %escape = scf.if %is_tall -> $float {
      %outside = tensor.extract %outside_u[%b, %i, %j] : !Left
      %value = tensor.extract %values[%b, %j] : !Values
      %quotient = arith.divf %outside, %value : $float
      scf.yield %quotient : $float
    } else {
      scf.yield %zero : $float
    }
    tensor.yield %escape : $float
  } : !Left
  %turns_u = func.call @$name.turns(%in_basis, %values) : (!Square, !Values) -> !Square
  %d_u = linalg.batch_matmul ins(%u, %turns_u : !Left, !Square) outs(%escape_u : !Left) -> !Left

  %inside_vt = linalg.batch_matmul ins(%in_basis, %vt : !Square, !Right)
    outs(%no_right : !Right) -> !Right
  %outside_vt = arith.subf %along_u, %inside_vt : !Right
  %escape_vt = tensor.generate {
  ^bb0(%b: index, %i: index, %j: index):
    %is_wide = arith.constant $is_wide
    %escape = scf.if %is_wide -> $float {
      %outside = tensor.extract %outside_vt[%b, %i, %j] : !Right
      %value = tensor.extract %values[%b, %i] : !Values
      %quotient = arith.divf %outside, %value : $float
      scf.yield %quotient : $float
    } else {
      scf.yield %zero : $float
    }
    tensor.yield %escape : $float
  } : !Right
  %mirrored = linalg.transpose ins(%in_basis : !Square) outs(%no_square : !Square)
    permutation = [0, 2, 1]
  %turns_v = func.call @$name.turns(%mirrored, %values) : (!Square, !Values) -> !Square
  %d_vt = linalg.batch_matmul_transpose_a ins(%turns_v, %vt : !Square, !Right)
    outs(%escape_vt : !Right) -> !Right

  %tangent = agg.make(%d_values, %d_u, %d_vt) : (!Values, !Left, !Right) -> !Result
  func.return %result, %tangent : !Result, !Result
}

// How fast the left vector `j` turns towards the vector `i`.
func.func private @$name.turns(%in_basis: !Square, %values: !Values) -> !Square {
  %turns = tensor.generate {
  ^bb0(%b: index, %i: index, %j: index):
    %is_diagonal = arith.cmpi eq, %i, %j : index
    %turn = scf.if %is_diagonal -> $float {
      %zero = arith.constant 0.0 : $float
      scf.yield %zero : $float
    } else {
      %coupling = tensor.extract %in_basis[%b, %i, %j] : !Square
      %mirror = tensor.extract %in_basis[%b, %j, %i] : !Square
      %own = tensor.extract %values[%b, %j] : !Values
      %other = tensor.extract %values[%b, %i] : !Values
      %first = arith.mulf %coupling, %own : $float
      %second = arith.mulf %mirror, %other : $float
      %both = arith.addf %first, %second : $float
      %sum = arith.addf %own, %other : $float
      %gap = arith.subf %own, %other : $float
      %mean = arith.divf %both, %sum : $float
      %quotient = arith.divf %mean, %gap : $float
      scf.yield %quotient : $float
    }
    tensor.yield %turn : $float
  } : !Square
  func.return %turns : !Square
}
