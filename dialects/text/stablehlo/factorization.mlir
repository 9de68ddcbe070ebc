// A template for a factorisation that a Python function computes for each matrix of a stack.
// `routines.py` fills it in, and appends its rule.

$aliases
!Result = tuple<$tensor_types>

func.func private @$name(%given: $given) -> ($given_types) {
  %shape = arith.constant dense<$flat_shape> : tensor<3xindex>
  %matrices = tensor.reshape %given(%shape) : ($given, tensor<3xindex>) -> !Matrices
  %all = func.call @$name.flat(%matrices) : (!Matrices) -> !Result
  $unflatten
  func.return $results : $given_types
}

func.func private @$name.call($source {bufferization.access = "read"}, $buffer_types)
  attributes {fn.pure, fn.python = "tanoak.library.stablehlo:$callee"}

func.func private @$name.flat(%matrices: !Matrices) -> !Result {
  %source = bufferization.to_buffer %matrices : !Matrices to $source
  $allocate
  func.call @$name.call(%source, $targets) : ($source, $buffer_types) -> ()
  $freeze
  %all = agg.make($results) : ($tensor_types) -> !Result
  func.return %all : !Result
}

ad.rule @$name.flat { jvp = @$name.jvp }
