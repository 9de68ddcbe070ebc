// RUN: tanoak-opt %s -p derive-types | filecheck %s
// RUN: tanoak-opt %s -p derive-types | tanoak-opt -p type-check,derive-types | filecheck %s

!a = !fn.var<a>
!Point = !agg.struct<@Point>
!Tree = !adt.data<@Tree>
!Node = !agg.struct<@Node>

agg.struct @Point { x: f64, y: f64 }
adt.data @List<a> { Nil, Cons(!a, !adt.data<@List, !a>) }

// Fields are dropped; constructors never are.
adt.data @Tree { Leaf(word: i64), Fork(left: !Tree, right: !Tree, weight: f32, act: !fn.closure<(f32) -> f32>) }
// CHECK: adt.data @Tree.tangent { Leaf, Fork(left: !adt.data<@Tree.tangent>, right: !adt.data<@Tree.tangent>, weight: f32) }

agg.struct @Node { value: f64, children: memref<?x!Node> }
// CHECK: agg.struct @Node.tangent { value: f64, children: tensor<?x!agg.struct<@Node.tangent>> }

agg.struct @Pair<a, b> { first: !a, second: !fn.var<b> }
// CHECK: agg.struct @"Pair<f64, i64>.tangent" { first: f64 }

// No type argument could join the dimensions.
agg.struct @Row<a> { items: tensor<3x!a> }
// CHECK: agg.struct @"Row<f64>_wrt_tensor<2xf64>" { items: tensor<3x2xf64> }

// An instance whose fields would still mention a derived type is declared too.
agg.struct @Momentum<a> { position: !a, velocity: !ad.tangent<!a> }
// CHECK: agg.struct @"Momentum<Point>" { position: !agg.struct<@Point>, velocity: !agg.struct<@Point.tangent> }

// CHECK: @recursive(!adt.data<@Tree.tangent>, !agg.struct<@Node.tangent>)
func.func private @recursive(!ad.tangent<!Tree>, !ad.tangent<!Node>)

// CHECK: @derives_to_itself(!adt.data<@List, !agg.struct<@Point.tangent>>, !agg.struct<@Pair, f32, f32>)
func.func private @derives_to_itself(!ad.tangent<!adt.data<@List, !Point>>, !ad.derivative<f32, !agg.struct<@Pair, f64, f80>>)

// CHECK: @drops(!agg.struct<@"Pair<f64, i64>.tangent">, tuple<f64>)
func.func private @drops(!ad.tangent<!agg.struct<@Pair, f64, i64>>, !ad.tangent<tuple<i1, f64>>)

// CHECK: @joins(tensor<3x?x2xf32>, !agg.struct<@"Row<f64>_wrt_tensor<2xf64>">, tensor<?xtensor<?xf64>>)
func.func private @joins(
  !ad.derivative<tensor<3xf32>, memref<?x2xf64>>,
  !ad.derivative<!agg.struct<@Row, f64>, tensor<2xf64>>,
  !ad.tangent<memref<?xmemref<?xf64>>>)

// CHECK: @instance(!agg.struct<@"Momentum<Point>">)
func.func private @instance(!agg.struct<@Momentum, !Point>)

// CHECK: @generic(!ad.tangent<!fn.var<a>>, tuple<!fn.var<a>, !agg.struct<@Point.tangent>>)
func.func private @generic(!ad.tangent<!a>, tuple<!a, !ad.tangent<!Point>>)

// CHECK-LABEL: func.func @casts(
// CHECK-NEXT: func.return %d : !agg.struct<@Point.tangent>
func.func @casts(%d: !ad.derivative<f64, !Point>) -> !ad.derivative<!Point, f32> {
  %t = ad.cast %d : !ad.derivative<f64, !Point> to !ad.tangent<!ad.tangent<!Point>>
  %u = ad.cast %t : !ad.tangent<!ad.tangent<!Point>> to !ad.derivative<!Point, f32>
  func.return %u : !ad.derivative<!Point, f32>
}
