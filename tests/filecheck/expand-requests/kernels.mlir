// RUN: tanoak-opt %s -p expand-requests --split-input-file --verify-diagnostics | filecheck %s

func.func private @copy(%from: memref<f64>, %to: memref<f64>) {
  memref.copy %from, %to : memref<f64> to memref<f64>
  func.return
}

// CHECK-LABEL: func.func private @copy.written(%from: memref<f64>, %to: memref<f64>) -> memref<f64>
// CHECK-NEXT:    func.call @copy(%from, %to)
// CHECK-NEXT:    func.return %to
// CHECK-LABEL: func.func @pull(
// CHECK:         ad.vjp @copy.written.wrt(
func.func @pull(%a: memref<f64>, %b: memref<f64>, %seed: tensor<f64>) -> tensor<f64> {
  %d = ad.vjp @copy(%a, %b) wrt [0] seed(%seed)
    : (memref<f64>, memref<f64>, tensor<f64>) -> tensor<f64>
  func.return %d : tensor<f64>
}

// -----

// expected-note @+1 {{@fill has no result, and writes 'a', 'b'}}
func.func private @fill(%x: f64, %a: memref<f64>, %b: memref<f64>) {
  memref.store %x, %a[] : memref<f64>
  memref.store %x, %b[] : memref<f64>
  func.return
}

func.func @one_seed(%x: f64, %m: memref<f64>, %seed: tensor<f64>) -> f64 {
  // expected-error @+1 {{ad.vjp needs 2 seeds (tensor<f64>, tensor<f64>), found 1}}
  %d = ad.vjp @fill(%x, %m, %m) wrt [0] seed(%seed)
    : (f64, memref<f64>, memref<f64>, tensor<f64>) -> f64
  func.return %d : f64
}

// -----

func.func private @idle(%m: memref<f64>) {
  func.return
}

func.func @nothing_written(%m: memref<f64>) -> tensor<f64> {
  // expected-error @+1 {{it has no result, and writes no argument that holds floats}}
  %d = ad.gradient @idle(%m) wrt [0] : (memref<f64>) -> tensor<f64>
  func.return %d : tensor<f64>
}
