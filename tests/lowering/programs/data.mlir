agg.struct @Point { x: f64, y: f32, name: !agg.string }
!Point = !agg.struct<@Point>
adt.data @Shape { Disc(f64), Box(f64, f64), Cloud(tensor<?xf64>), Dot }
!Shape = !adt.data<@Shape>
adt.data @Tree { Node(!adt.data<@Tree>, !adt.data<@Tree>), Leaf(tensor<2xf64>) }
!Tree = !adt.data<@Tree>

func.func @rename(%p: !Point, %x: f64) -> (!Point, !Point) {
  %name = agg.string "zo\C3\AB"
  %none = agg.string ""
  %q = agg.with %p["name"] = %name : !Point, !agg.string
  %y = agg.get %p["y"] : !Point -> f32
  %r = agg.make(%x, %y, %none) : (f64, f32, !agg.string) -> !Point
  return %q, %r : !Point, !Point
}

func.func @turn(%shapes: tensor<?x!Shape>) -> tensor<?x!Shape> {
  %c0 = arith.constant 0 : index
  %r = linalg.map ins(%shapes : tensor<?x!Shape>) outs(%shapes : tensor<?x!Shape>) (%shape: !Shape) {
    %turned = adt.switch %shape : !Shape -> !Shape {
      case Box(%w: f64, %h: f64) {
        %box = adt.make Box(%h, %w) : (f64, f64) -> !Shape
        adt.yield %box : !Shape
      }
      case Cloud(%points: tensor<?xf64>) {
        %first = tensor.extract %points[%c0] : tensor<?xf64>
        %disc = adt.make Disc(%first) : (f64) -> !Shape
        adt.yield %disc : !Shape
      }
      default { adt.yield %shape : !Shape }
    }
    linalg.yield %turned : !Shape
  }
  return %r : tensor<?x!Shape>
}

func.func @mirror(%tree: !Tree) -> !Tree {
  %r = adt.match %tree : !Tree -> !Tree {
    case Node(%left: !Tree, %right: !Tree) {
      %l = func.call @mirror(%left) : (!Tree) -> !Tree
      %r = func.call @mirror(%right) : (!Tree) -> !Tree
      %node = adt.make Node(%r, %l) : (!Tree, !Tree) -> !Tree
      adt.yield %node : !Tree
    }
    case _ { adt.yield %tree : !Tree }
  }
  return %r : !Tree
}

func.func @unwritten(%n: index) -> (tensor<?x!Tree>, !Point) {
  %c0 = arith.constant 0 : index
  %trees = tensor.empty(%n) : tensor<?x!Tree>
  %points = memref.alloc(%n) : memref<?x!Point>
  %point = memref.load %points[%c0] : memref<?x!Point>
  return %trees, %point : tensor<?x!Tree>, !Point
}
