!List = !adt.data<@List>
!Tree = !adt.data<@Tree>
!Rose = !agg.struct<@Rose>
!Point = !agg.struct<@Point>
!Body = !agg.struct<@Body>
!Shape = !adt.data<@Shape>
!Spring = !adt.data<@Spring>
!Strided = memref<?xf64, strided<[?], offset: ?>>
!Everything = tuple<f32, i1, i8, i16, i32, index, !agg.string, !Shape, !Rose, tensor<?x2xf32>,
                    tensor<?xi1>, tensor<?x2x!Point>, tensor<!Point>, tuple<>>

adt.data @List { Nil, Cons(f64, !List) }
adt.data @Tree { Leaf(f64), Node(!Tree, !Tree) }
adt.data @Shape { Dot, Disc(f32), Label(!agg.string, i8, f64) }
adt.data @Spring { Slack, Taut(nodiff stiffness: f64, stretch: f64) }
agg.struct @Rose { value: f64, children: tensor<?x!Rose> }
agg.struct @Point { x: f64, y: f64 }
agg.struct @Body { speed: f64, id: i64, nodiff mass: f64 }

func.func @everything(%all: !Everything) -> !Everything {
  func.return %all : !Everything
}

func.func @same_list(%xs: !List) -> !List {
  func.return %xs : !List
}

func.func @same_tree(%tree: !Tree) -> !Tree {
  func.return %tree : !Tree
}

// x^2 * y * k
func.func @height(%p: !Point, %k: f64) -> f64 {
  %x = agg.get %p["x"] : !Point -> f64
  %y = agg.get %p["y"] : !Point -> f64
  %xx = arith.mulf %x, %x : f64
  %xxy = arith.mulf %xx, %y : f64
  %r = arith.mulf %xxy, %k : f64
  func.return %r : f64
}

// x^3, and n
func.func @cube(%x: f64, %n: i64) -> (f64, i64) {
  %xx = arith.mulf %x, %x : f64
  %r = arith.mulf %xx, %x : f64
  func.return %r, %n : f64, i64
}

func.func @momentum(%b: !Body, %n: i64) -> f64 {
  %v = agg.get %b["speed"] : !Body -> f64
  %m = agg.get %b["mass"] : !Body -> f64
  %r = arith.mulf %v, %m : f64
  func.return %r : f64
}

func.func @force(%s: !Spring) -> f64 {
  %r = adt.match %s : !Spring -> f64 {
    case Slack {
      %zero = arith.constant 0.0 : f64
      adt.yield %zero : f64
    }
    case Taut(%k: f64, %x: f64) {
      %kx = arith.mulf %k, %x : f64
      adt.yield %kx : f64
    }
  }
  func.return %r : f64
}

func.func @floor(%x: f64) -> f64 {
  %r = math.floor %x : f64
  func.return %r : f64
}

func.func @straight_through(%x: f64, %dx: f64) -> (f64, f64) {
  %r = math.floor %x : f64
  func.return %r, %dx : f64, f64
}

// to[i] += from[i] for i < n, in order. Returns `from`.
func.func @accumulate(%to: !Strided, %from: !Strided, %n: index) -> !Strided {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
    %a = memref.load %to[%i] : !Strided
    %b = memref.load %from[%i] : !Strided
    %sum = arith.addf %a, %b : f64
    memref.store %sum, %to[%i] : !Strided
  }
  func.return %from : !Strided
}

// Squares m[0] in place, and returns it.
func.func @square_first(%m: memref<?xf64>) -> f64 {
  %c0 = arith.constant 0 : index
  %x = memref.load %m[%c0] : memref<?xf64>
  %xx = arith.mulf %x, %x : f64
  memref.store %xx, %m[%c0] : memref<?xf64>
  func.return %xx : f64
}

func.func @swap(%m: memref<2x!Point>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %a = memref.load %m[%c0] : memref<2x!Point>
  %b = memref.load %m[%c1] : memref<2x!Point>
  memref.store %b, %m[%c0] : memref<2x!Point>
  memref.store %a, %m[%c1] : memref<2x!Point>
  func.return
}

module @geometry {
  func.func @twice(%x: f64) -> f64 {
    %r = arith.addf %x, %x : f64
    func.return %r : f64
  }
}
