// RUN: tanoak-opt %s -p flatten-modules,flatten-modules,type-check | filecheck %s

// CHECK: agg.struct @Point { x: f32 }
agg.struct @Point { x: f32 }
func.func private @log(f64)

// CHECK-NOT: builtin.module
builtin.module @geometry {
  // CHECK: agg.struct @"geometry::Point" { x: f64 }
  agg.struct @Point { x: f64 }

  builtin.module @flat {
    // The nearest declaration wins, in a field and in a type argument.
    // CHECK: adt.data @"geometry::flat::Shape"<a> { Dot(!agg.struct<@"geometry::Point">) }
    adt.data @Shape<a> { Dot(!agg.struct<@Point>) }

    // CHECK: func.func @"geometry::flat::draw"(%x: f64, %s: !adt.data<@"geometry::flat::Shape", !agg.struct<@"geometry::Point">>)
    func.func @draw(%x: f64, %s: !adt.data<@Shape, !agg.struct<@Point>>) {
      // CHECK-NEXT: func.call @log(%x)
      func.call @log(%x) : (f64) -> ()
      // CHECK-NEXT: fn.ref @"geometry::solid::volume"
      %sibling = fn.ref @solid::@volume : !fn.closure<(f64) -> f64>
      func.return
    }
  }

  builtin.module @solid {
    func.func private @volume(f64) -> f64
    func.func private @volume_jvp(f64, f64) -> (f64, f64)
    // CHECK: ad.rule @"geometry::solid::volume" { jvp = @"geometry::solid::volume_jvp" }
    ad.rule @volume { jvp = @volume_jvp }
  }
}

// CHECK: func.func @main(%x: f64) attributes {notes = {about = [@"geometry::Point"]}}
func.func @main(%x: f64) attributes {notes = {about = [@geometry::@Point]}} {
  // CHECK-NEXT: ad.gradient @"geometry::solid::volume"(%x)
  %slope = ad.gradient @geometry::@solid::@volume(%x) wrt [0] : (f64) -> f64
  func.return
}
