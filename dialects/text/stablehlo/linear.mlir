// A template for a linear map that a Python function computes. `routines.py` fills it in.

func.func private @$name.call(
    memref<$source> {bufferization.access = "read"}, memref<$target>, i64)
  attributes {fn.pure, fn.python = "tanoak.library.stablehlo:$callee"}

func.func private @$name(%x: tensor<$source>) -> tensor<$target> {
  %count = arith.constant $count : i64
  %source = bufferization.to_buffer %x : tensor<$source> to memref<$source>
  %target = memref.alloc() : memref<$target>
  func.call @$name.call(%source, %target, %count) : (memref<$source>, memref<$target>, i64) -> ()
  %y = bufferization.to_tensor %target : memref<$target> to tensor<$target>
  func.return %y : tensor<$target>
}

ad.rule @$name { jvp = @$name.jvp, vjp = @$name.vjp }

func.func private @$name.jvp(%x: tensor<$source>, %dx: tensor<$source>)
    -> (tensor<$target>, tensor<$target>) {
  %y = func.call @$name(%x) : (tensor<$source>) -> tensor<$target>
  %dy = func.call @$name(%dx) : (tensor<$source>) -> tensor<$target>
  func.return %y, %dy : tensor<$target>, tensor<$target>
}

func.func private @$name.vjp(%x: tensor<$source>, %seed: tensor<$target>) -> tensor<$source> {
  %dx = func.call @$adjoint(%seed) : (tensor<$target>) -> tensor<$source>
  func.return %dx : tensor<$source>
}
