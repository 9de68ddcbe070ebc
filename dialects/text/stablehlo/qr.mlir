// A template for the rule of the thin QR factorisation. `routines.py` fills it in.
//
// Its results are those of `geqrf`, with R above the reflectors, and then Q. The reflectors jump
// at a column that is already reduced, so their derivative is NaN, and Q's does not go through them.

func.func private @$name.jvp(%matrices: !Matrices, %change: !Matrices) -> (!Result, !Result) {
  %result = func.call @$name.flat(%matrices) : (!Matrices) -> !Result
  %packed = agg.get %result[0] : !Result -> !Matrices
  %q = agg.get %result[2] : !Result -> !Left
  %zero = arith.constant 0.0 : $float
  %nan = arith.divf %zero, %zero : $float
  %no_square = arith.constant dense<0.0> : !Square
  %no_right = arith.constant dense<0.0> : !Right
  %triangle = tensor.extract_slice %packed[0, 0, 0] $square_shape [1, 1, 1] : !Matrices to !Square
  %leading = tensor.extract_slice %change[0, 0, 0] $left_shape [1, 1, 1] : !Matrices to !Left
  // The options are the codes of R, U, N and N: divide by the upper triangle from the right.
  %divided = "stablehlo.custom_call"(%triangle, %leading) <{call_target_name = "$trsm"}>
    {mhlo.backend_config = {side = 82 : ui8, uplo = 85 : ui8, trans_x = 78 : ui8, diag = 78 : ui8}}
    : (!Square, !Left) -> !Left
  %in_basis = linalg.batch_matmul_transpose_a ins(%q, %divided : !Left, !Left)
    outs(%no_square : !Square) -> !Square

  // The columns of Q turn by the antisymmetric matrix that keeps R triangular.
  %turns = tensor.generate {
  ^bb0(%b: index, %i: index, %j: index):
    %own = tensor.extract %in_basis[%b, %i, %j] : !Square
    %mirror = tensor.extract %in_basis[%b, %j, %i] : !Square
    %is_below = arith.cmpi ugt, %i, %j : index
    %is_above = arith.cmpi ult, %i, %j : index
    %below = arith.select %is_below, %own, %zero : $float
    %above = arith.select %is_above, %mirror, %zero : $float
    %turn = arith.subf %below, %above : $float
    tensor.yield %turn : $float
  } : !Square
  %correction = arith.subf %turns, %in_basis : !Square
  %d_q = linalg.batch_matmul ins(%q, %correction : !Left, !Square) outs(%divided : !Left) -> !Left

  %r = tensor.generate {
  ^bb0(%b: index, %i: index, %j: index):
    %is_in_r = arith.cmpi ule, %i, %j : index
    %stored = tensor.extract %packed[%b, %i, %j] : !Matrices
    %element = arith.select %is_in_r, %stored, %zero : $float
    tensor.yield %element : $float
  } : !Right
  %along_q = linalg.batch_matmul_transpose_a ins(%q, %change : !Left, !Matrices)
    outs(%no_right : !Right) -> !Right
  %d_r = linalg.batch_matmul_transpose_a ins(%turns, %r : !Square, !Right)
    outs(%along_q : !Right) -> !Right
  %d_packed = tensor.generate {
  ^bb0(%b: index, %i: index, %j: index):
    %is_in_r = arith.cmpi ule, %i, %j : index
    %element = scf.if %is_in_r -> $float {
      %slope = tensor.extract %d_r[%b, %i, %j] : !Right
      scf.yield %slope : $float
    } else {
      %given = tensor.extract %change[%b, %i, %j] : !Matrices
      %undefined = arith.mulf %given, %nan : $float
      scf.yield %undefined : $float
    }
    tensor.yield %element : $float
  } : !Matrices
  %d_scales = tensor.generate {
  ^bb0(%b: index, %i: index):
    %given = tensor.extract %change[%b, %i, %i] : !Matrices
    %undefined = arith.mulf %given, %nan : $float
    tensor.yield %undefined : $float
  } : !Values
  %tangent = agg.make(%d_packed, %d_scales, %d_q) : (!Matrices, !Values, !Left) -> !Result
  func.return %result, %tangent : !Result, !Result
}
