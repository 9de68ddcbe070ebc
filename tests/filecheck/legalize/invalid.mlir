// RUN: tanoak-opt %s -p lower-to-core --split-input-file --verify-diagnostics

func.func @bits(%v: vector<3xf32>) -> vector<2xi48> {
  // expected-error @+1 {{'vector.bitcast' needs one element's width to be a multiple of the other's}}
  %bits = vector.bitcast %v : vector<3xf32> to vector<2xi48>
  func.return %bits : vector<2xi48>
}

// -----

func.func @shape(%v: vector<2x3xf32>) {
  // expected-error @+1 {{'vector.transpose': expected the shape [3, 2] and elements of f32}}
  %t = vector.transpose %v, [1, 0] : vector<2x3xf32> to vector<2x3xf32>
  func.return
}

// -----

func.func @scalable(%x: f32) {
  // expected-error @+1 {{'vector.broadcast' cannot be compiled on a scalable vector}}
  %v = vector.broadcast %x : f32 to vector<[4]xf32>
  func.return
}

// -----

llvm.func @puts(!llvm.ptr) -> i32

llvm.func @greet(%text: !llvm.ptr) {
  // expected-error @+1 {{'llvm.call' cannot call @puts, which has no body and does not take only numbers}}
  %n = llvm.call @puts(%text) : (!llvm.ptr) -> i32
  llvm.return
}

// -----

llvm.func @cycle(%node: !llvm.ptr) {
  // expected-error @+1 {{'llvm.store' cannot keep a pointer in memory that it may point at}}
  llvm.store %node, %node : !llvm.ptr, !llvm.ptr
  llvm.return
}

// -----

func.func @fill(%v: vector<2xf32>, %m: memref<2xvector<2xf32>>) {
  // expected-error @+1 {{'linalg.fill' cannot be compiled with an operand that is a vector}}
  linalg.fill ins(%v : vector<2xf32>) outs(%m : memref<2xvector<2xf32>>)
  func.return
}
