// Only memory that is written may not overlap.

!Cell = memref<f64>
!Job = !agg.struct<@Job>
!DJob = !ad.tangent<!Job>

agg.struct @Job { a: !Cell, b: !Cell, out: !Cell }

func.func @multiply(%job: !Job) -> f64 {
  %a = agg.get %job["a"] : !Job -> !Cell
  %b = agg.get %job["b"] : !Job -> !Cell
  %out = agg.get %job["out"] : !Job -> !Cell
  %x = memref.load %a[] : !Cell
  %y = memref.load %b[] : !Cell
  %r = arith.mulf %x, %y : f64
  memref.store %r, %out[] : !Cell
  func.return %r : f64
}

// CASE: --entry inputs_alias --args '[3, 0]'
// GIVES: [{"a": 3, "b": 3, "out": 0}, 9]
func.func @inputs_alias(%m: !Cell, %out: !Cell) -> (!DJob, !Cell) {
  %job = agg.make(%m, %m, %out) : (!Cell, !Cell, !Cell) -> !Job
  %d = ad.gradient @multiply(%job) wrt [0] : (!Job) -> !DJob
  func.return %d, %out : !DJob, !Cell
}

// CASE: --entry others_alias --args '[3, 5]'
// GIVES: [5, 15]
func.func @others_alias(%m: !Cell, %out: !Cell) -> (tensor<f64>, !Cell) {
  %job = agg.make(%m, %out, %out) : (!Cell, !Cell, !Cell) -> !Job
  %d = ad.gradient @multiply(%job) wrt ["job.a"] : (!Job) -> tensor<f64>
  func.return %d, %out : tensor<f64>, !Cell
}

// CASE: --entry output_aliases --args '[3, 5]'
// FAILS: overlap.mlir:\d+:\d+: error: .*'job.b'.*overlaps
func.func @output_aliases(%m: !Cell, %out: !Cell) -> tensor<f64> {
  %job = agg.make(%m, %out, %out) : (!Cell, !Cell, !Cell) -> !Job
  %d = ad.gradient @multiply(%job) wrt ["job.b"] : (!Job) -> tensor<f64>
  func.return %d : tensor<f64>
}
