// A function with a rule overwrites varying floats, which it reaches through a nodiff field.

agg.struct @Job { nodiff room: memref<f64>, k: f64 }
!Job = !agg.struct<@Job>

func.func private @fill(%job: !Job) -> f64 {
  %room = agg.get %job["room"] : !Job -> memref<f64>
  %k = agg.get %job["k"] : !Job -> f64
  memref.store %k, %room[] : memref<f64>
  func.return %k : f64
}

func.func private @fill_vjp(%job: !Job, %seed: f64) -> !ad.tangent<!Job> {
  %d = agg.make(%seed) : (f64) -> !ad.tangent<!Job>
  func.return %d : !ad.tangent<!Job>
}

ad.rule @fill { vjp = @fill_vjp }

// CASE: --entry refilled --gradient x --args '[3]'
// FAILS: writes to differentiated memory
func.func @refilled(%x: f64) -> f64 {
  %room = memref.alloc() : memref<f64>
  %square = arith.mulf %x, %x : f64
  memref.store %square, %room[] : memref<f64>
  %job = agg.make(%room, %x) : (memref<f64>, f64) -> !Job
  %unused = func.call @fill(%job) : (!Job) -> f64
  %y = memref.load %room[] : memref<f64>
  func.return %y : f64
}
