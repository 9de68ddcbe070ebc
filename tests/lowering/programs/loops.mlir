func.func @range_sum(%start: i32, %stop: i32, %step: i32) -> i32 {
  %zero = arith.constant 0 : i32
  %r = scf.for %i = %start to %stop step %step iter_args(%sum = %zero) -> i32 : i32 {
    %next = arith.addi %sum, %i : i32
    scf.yield %next : i32
  }
  return %r : i32
}

// The results have other types than the state.
func.func @halvings(%x: f64) -> (i64, f32) {
  %zero = arith.constant 0 : i64
  %one = arith.constant 1 : i64
  %limit = arith.constant 1.0 : f64
  %half = arith.constant 0.5 : f32
  %r:2 = scf.while (%v = %x, %n = %zero) : (f64, i64) -> (i64, f32) {
    %go = arith.cmpf ogt, %v, %limit : f64
    %narrow = arith.truncf %v : f64 to f32
    scf.condition(%go) %n, %narrow : i64, f32
  } do {
  ^bb0(%n: i64, %v: f32):
    %less = arith.mulf %v, %half : f32
    %wide = arith.extf %less : f32 to f64
    %more = arith.addi %n, %one : i64
    scf.yield %wide, %more : f64, i64
  }
  return %r#0, %r#1 : i64, f32
}

func.func @grid(%a: memref<?x?xf64>, %m: index, %n: index) -> (f64, index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %zero = arith.constant 0.0 : f64
  %r:2 = scf.parallel (%i, %j) = (%c0, %c1) to (%m, %n) step (%c1, %c2) init (%zero, %c0) -> (f64, index) {
    %x = memref.load %a[%i, %j] : memref<?x?xf64>
    scf.reduce(%x, %j : f64, index) {
    ^bb0(%p: f64, %q: f64):
      %s = arith.addf %p, %q : f64
      scf.reduce.return %s : f64
    }, {
    ^bb0(%p: index, %q: index):
      %s = arith.maxsi %p, %q : index
      scf.reduce.return %s : index
    }
  }
  return %r#0, %r#1 : f64, index
}

func.func @pick(%k: index, %x: f64) -> f64 {
  %r = scf.index_switch %k -> f64
  case 4294967297 {
    %y = arith.negf %x : f64
    scf.yield %y : f64
  }
  case 1 {
    %y = scf.execute_region -> f64 {
      %z = arith.mulf %x, %x : f64
      scf.yield %z : f64
    }
    scf.yield %y : f64
  }
  default {
    %zero = arith.constant 0.0 : f64
    %positive = arith.cmpf ogt, %x, %zero : f64
    cf.assert %positive, "x must be in {x > 0}"
    %y = scf.if %positive -> f64 { scf.yield %x : f64 } else { scf.yield %zero : f64 }
    scf.yield %y : f64
  }
  return %r : f64
}

func.func @divide(%a: i8, %b: i8) -> (i8, i8, index) {
  %q = arith.divsi %a, %b : i8
  %r = arith.remui %a, %b : i8
  %i = arith.index_castui %a : i8 to index
  return %q, %r, %i : i8, i8, index
}

func.func @maps(%i: index, %n: index) -> (index, index, index, index, index) {
  %floor = affine.apply affine_map<(i) -> (i floordiv 3)>(%i)
  %ceil = affine.apply affine_map<(i) -> (i ceildiv 3)>(%i)
  %mod = affine.apply affine_map<(i)[n] -> ((i - n) mod 3)>(%i)[%n]
  %min = affine.min affine_map<(i)[n] -> (i * 2, n, 5)>(%i)[%n]
  %max = affine.max affine_map<(i)[n] -> (i * 2, n - 1)>(%i)[%n]
  return %floor, %ceil, %mod, %min, %max : index, index, index, index, index
}

func.func @band(%a: memref<?x?xf64>, %n: index) -> (f64, f64) {
  %zero = arith.constant 0.0 : f64
  %sum = affine.for %i = 0 to %n step 2 iter_args(%outer = %zero) -> (f64) {
    %row = affine.for %j = max affine_map<(i) -> (0, i - 1)>(%i)
        to min affine_map<(i)[n] -> (i + 2, n)>(%i)[%n] iter_args(%inner = %outer) -> (f64) {
      %x = affine.if affine_set<(i, j)[n] : (i - j == 0, n - i - 2 >= 0)>(%i, %j)[%n] -> f64 {
        affine.yield %zero : f64
      } else {
        %item = affine.load %a[%i, -%j + symbol(%n) - 1] : memref<?x?xf64>
        affine.yield %item : f64
      }
      %next = arith.addf %inner, %x : f64
      affine.yield %next : f64
    }
    affine.yield %row : f64
  }
  %largest = affine.parallel (%i, %j) = (0, 1) to (symbol(%n), min(symbol(%n), 3)) step (2, 1)
      reduce ("maximumf") -> (f64) {
    %item = affine.load %a[%i, %j] : memref<?x?xf64>
    affine.yield %item : f64
  }
  return %sum, %largest : f64, f64
}

func.func @flat(%a: memref<?xf64>, %i: index, %j: index, %n: index) -> f64 {
  %row = affine.apply affine_map<(i)[n] -> (i * n)>(%i)[%n]
  %x = affine.load %a[(%j - 1) mod symbol(%n) + %row] : memref<?xf64>
  scf.index_switch %i
  case 0 {
    affine.store %x, %a[0] : memref<?xf64>
    scf.yield
  }
  default {
  }
  return %x : f64
}
