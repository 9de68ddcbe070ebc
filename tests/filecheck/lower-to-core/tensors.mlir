// RUN: tanoak-opt %s -p lower-to-core | filecheck %s

!V = tensor<?xf64>

func.func private @half(%z: tensor<8xf64>, %at: index) -> tensor<4xf64> {
  %part = tensor.extract_slice %z[%at] [4] [1] : tensor<8xf64> to tensor<4xf64>
  func.return %part : tensor<4xf64>
}
// CHECK-NOT: @half

// One product onto zeros, then one loop that reads both slices in place.
func.func @gate(%w: tensor<8x3xf64>, %x: tensor<3xf64>) -> tensor<4xf64> {
  %c0 = arith.constant 0 : index
  %c4 = arith.constant 4 : index
  %zero = arith.constant 0.0 : f64
  %empty = tensor.empty() : tensor<8xf64>
  %zeros = linalg.fill ins(%zero : f64) outs(%empty : tensor<8xf64>) -> tensor<8xf64>
  %z = linalg.matvec ins(%w, %x : tensor<8x3xf64>, tensor<3xf64>) outs(%zeros : tensor<8xf64>)
      -> tensor<8xf64>
  %a = func.call @half(%z, %c0) : (tensor<8xf64>, index) -> tensor<4xf64>
  %b = func.call @half(%z, %c4) : (tensor<8xf64>, index) -> tensor<4xf64>
  %t = math.tanh %a : tensor<4xf64>
  %h = arith.mulf %t, %b : tensor<4xf64>
  func.return %h : tensor<4xf64>
}
// CHECK-LABEL: @gate{{.*}}
// CHECK-NOT:     core.store
// CHECK:         %[[Z:.*]] = core.alloc %{{.*}} of <f64>{{$}}
// CHECK-NEXT:    core.matmul [{{.*}}] (%[[Z]], {{.*}}) (%w, {{.*}}) frozen (%x, {{.*}}) frozen
// CHECK-NEXT:    %z = core.freeze %[[Z]]
// CHECK-NEXT:    %[[H:.*]] = core.alloc %c4 of <f64> uninitialized
// CHECK-NEXT:    scf.for
// CHECK-NEXT:      core.load %z
// CHECK-NEXT:      math.tanh
// CHECK-NEXT:      arith.addi %c4
// CHECK-NEXT:      core.load %z
// CHECK-NEXT:      arith.mulf
// CHECK-NEXT:      core.store %{{.*}}, %[[H]][%{{.*}}] slot 0 of <f64> first
// CHECK-NEXT:    } {core.independent}
// CHECK-NEXT:    %h = core.freeze %[[H]]

// A sum of everything is one flat loop that allocates nothing, even when it reads a memref.
func.func @total(%m: memref<2x3xf64>) -> f64 {
  %zero = arith.constant dense<0.0> : tensor<f64>
  %t = bufferization.to_tensor %m : memref<2x3xf64> to tensor<2x3xf64>
  %e = math.exp %t : tensor<2x3xf64>
  %sum = linalg.reduce { arith.addf } ins(%e : tensor<2x3xf64>) outs(%zero : tensor<f64>)
      dimensions = [0, 1]
  %r = tensor.extract %sum[] : tensor<f64>
  func.return %r : f64
}
// CHECK-LABEL: @total{{.*}}
// CHECK-NOT:     core.
// CHECK:         %r = scf.for {{.*}} iter_args
// CHECK-NEXT:      arith.addi %m_offset
// CHECK-NEXT:      core.load %m[%{{.*}}] slot 0 of <f64> : f64
// CHECK-NEXT:      math.exp
// CHECK-NEXT:      arith.addf
// CHECK-NEXT:      scf.yield
// CHECK-NEXT:    } {core.independent}
// CHECK-NEXT:    func.return %r

// Horner's rule depends on its order.
func.func @horner(%t: !V, %x: f64, %start: tensor<f64>) -> tensor<f64> {
  %r = linalg.reduce ins(%t : !V) outs(%start : tensor<f64>) dimensions = [0] (%c: f64, %sum: f64) {
    %scaled = arith.mulf %sum, %x : f64
    %next = arith.addf %scaled, %c : f64
    linalg.yield %next : f64
  }
  func.return %r : tensor<f64>
}
// CHECK-LABEL: @horner
// CHECK-NOT:     core.independent

// A result with two readers is computed once, and an insert may reuse its operand.
func.func @shared(%t: !V, %i: index) -> !V {
  %e = math.exp %t : !V
  %x = tensor.extract %e[%i] : !V
  %y = arith.negf %x : f64
  %r = tensor.insert %y into %e[%i] : !V
  func.return %r : !V
}
// CHECK-LABEL: @shared
// CHECK:         math.exp
// CHECK-NOT:     math.exp
// CHECK:         core.thaw %e

func.func @large() -> tensor<100000xf32> {
  %ones = arith.constant dense<1.0> : tensor<100000xf32>
  func.return %ones : tensor<100000xf32>
}
// CHECK-LABEL: @large
// CHECK-NOT:     core.constant
// CHECK:         core.store
