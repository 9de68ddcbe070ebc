// RUN: tanoak-opt %s -p type-check --split-input-file --verify-diagnostics

func.func @axis_out_of_range(%xs: tensor<?xf64>) {
  // expected-error @+1 {{operand 0 of fn.vmap: tensor<?xf64> is not a batch of f64 along axis 1}}
  fn.vmap (%x: f64 in %xs: tensor<?xf64> along 1) { fn.yield }
  func.return
}

func.func @nothing_to_map(%xs: tensor<?xf64>, %w: f64) {
  // expected-error @+1 {{operand 1 of fn.vmap has nothing to map; use it in the body directly}}
  fn.vmap (%x: f64 in %xs: tensor<?xf64>, %v: f64 in %w: f64) { fn.yield }
  func.return
}

func.func @unstacked_result(%xs: tensor<?xf64>) {
  // expected-error @+1 {{result 0 of fn.vmap: f64 is not a batch of f64 along axis 0}}
  %y = fn.vmap (%x: f64 in %xs: tensor<?xf64>) -> f64 { fn.yield %x : f64 }
  func.return
}

func.func @column_without_strides(%m: memref<?x?xf64>) {
  // expected-error @+1 {{along axis 1 needs the layout strided<[?], offset: ?>}}
  fn.vmap (%column: memref<?xf64> in %m: memref<?x?xf64> along 1) { fn.yield }
  func.return
}

// -----

func.func @missing_yield(%xs: tensor<?xf64>) {
  // expected-error @+1 {{expected one yielded value per result, found 0 for 1}}
  %ys = fn.vmap (%x: f64 in %xs: tensor<?xf64>) -> tensor<?xf64> { fn.yield }
  func.return
}

func.func @no_batch() {
  // expected-error @+1 {{expected at least one batch to map}}
  fn.vmap () { fn.yield }
  func.return
}
