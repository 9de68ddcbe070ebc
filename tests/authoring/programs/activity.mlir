fn.import "prelude"

!Body = !agg.struct<@Body>
!Floats = !adt.data<@List, f64>

agg.struct @Body { speed: f64, height: f64, nodiff mass: f64 }

func.func @energy(%body: !Body, %g: f64) -> f64 {
  %v = agg.get %body["speed"] : !Body -> f64
  %h = agg.get %body["height"] : !Body -> f64
  %m = agg.get %body["mass"] : !Body -> f64
  %unused = math.sin %v : f64
  %kinetic = arith.mulf %v, %v : f64
  %potential = arith.mulf %g, %h : f64
  %sum = arith.addf %kinetic, %potential : f64
  %total = arith.mulf %m, %sum : f64
  func.return %total : f64
}

func.func @scaled(%xs: !Floats, %w: f64) -> !Floats {
  %scale = fn.lambda (%x: f64) -> f64 {
    %factor = math.exp %w : f64
    %y = arith.mulf %factor, %x : f64
    fn.yield %y : f64
  }
  %ys = fn.call @map(%scale, %xs) : (!fn.closure<(f64) -> f64>, !Floats) -> !Floats
  func.return %ys : !Floats
}

func.func @overwrite(%cell: memref<f64>, %a: f64, %b: f64) -> f64 {
  %stopped = ad.stop_gradient(%b) : (f64) -> f64
  %stored = arith.mulf %a, %stopped : f64
  memref.store %stored, %cell[] : memref<f64>
  %loaded = memref.load %cell[] : memref<f64>
  func.return %loaded : f64
}

func.func @cube(%t: f64) -> f64 {
  %square = arith.mulf %t, %t : f64
  %cube = arith.mulf %square, %t : f64
  func.return %cube : f64
}

func.func @slope(%at: f64) -> f64 {
  %slope = ad.gradient @cube(%at) wrt [0] : (f64) -> f64
  func.return %slope : f64
}
