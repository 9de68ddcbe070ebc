// RUN: tanoak-opt %s --allow-unregistered-dialect > %t.before
// RUN: tanoak-opt %s --allow-unregistered-dialect -p type-check > %t.after
// RUN: diff %t.before %t.after
// RUN: filecheck %s < %t.after

// Nothing is flattened, linked or synthesised, and foreign ops pass.

// CHECK: fn.import "prelude"
fn.import "prelude"

// CHECK: builtin.module @geometry
builtin.module @geometry {
  agg.struct @Point { x: f64, id: i64 }
}

!Slope = !ad.tangent<!agg.struct<@geometry::@Point>>

// CHECK-NOT: ad.derives
func.func @f(%slope: !Slope) -> !adt.data<@Option, f64> {
  %x = agg.get %slope["x"] : !Slope -> f64
  %y = "foreign.graph"(%x) ({
    %a = "foreign.node"(%b) : (f64) -> f64
    %b = "foreign.node"(%a) : (f64) -> f64
  }) : (f64) -> f64
  %some = adt.make Some(%y) : (f64) -> !adt.data<@Option, f64>
  func.return %some : !adt.data<@Option, f64>
}
