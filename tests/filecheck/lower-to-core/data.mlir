// RUN: tanoak-opt %s -p lower-to-core,lower-to-core | filecheck %s

agg.struct @Body { speed: f64, id: i64, nodiff mass: f64 }
!Body = !agg.struct<@Body>
adt.data @Shape { Dot, Disc(radius: f64), Box(width: f64, height: f64) }
!Shape = !adt.data<@Shape>
adt.data @List { Nil, Cons(f64, !adt.data<@List>) }
!List = !adt.data<@List>

// Fields are leaves with their names, and a nodiff field stops derivatives.
func.func @weigh(%b: !Body, %m: f64) -> !Body {
  %r = agg.with %b["mass"] = %m : !Body, f64
  func.return %r : !Body
}
// CHECK-LABEL: @weigh(%b_speed: f64, %b_id: i64, %b_mass: f64, %m: f64) -> (f64, i64, f64)
// CHECK-SAME:    core.signature = (!agg.struct<@Body>, f64) -> !agg.struct<@Body>
// CHECK-NEXT:    %r_mass = ad.stop_gradient(%m)
// CHECK-NEXT:    func.return %b_speed, %b_id, %r_mass

// A type that is not recursive is a tag and shared leaves.
func.func @grow(%s: !Shape) -> !Shape {
  %r = adt.switch %s : !Shape -> !Shape {
    case Disc(%x: f64) {
      %box = adt.make Box(%x, %x) : (f64, f64) -> !Shape
      adt.yield %box : !Shape
    }
    case Box(%w: f64, %h: f64) { adt.yield %s : !Shape }
    case Dot { adt.yield %s : !Shape }
  }
  func.return %r : !Shape
}
// CHECK-LABEL: @grow(%s_tag: index, %s_radius: f64, %s_height: f64)
// CHECK-NEXT:    %[[BOX:.*]] = arith.constant 2 : index
// CHECK-NEXT:    scf.index_switch %s_tag
// CHECK-NEXT:    case 1 {
// CHECK-NEXT:      scf.yield %[[BOX]], %s_radius, %s_radius
// CHECK-NOT:     core.

// A recursive one is a record, of which a case loads only what it uses.
func.func @double_head(%xs: !List) -> !List {
  %r = adt.switch %xs : !List -> !List {
    case Cons(%x: f64, %rest: !List) {
      %more = adt.make Cons(%x, %xs) : (f64, !List) -> !List
      adt.yield %more : !List
    }
    default { adt.yield %xs : !List }
  }
  func.return %r : !List
}
// CHECK-LABEL: @double_head(%xs: !core.ref)
// CHECK:         %tag = core.tag %xs
// CHECK:         scf.if
// CHECK-NEXT:      %x = core.load %xs slot 0 of <f64, ref> frozen
// CHECK-NEXT:      %more = core.record 1 (%x, %xs : f64, !core.ref) of <f64, ref>

func.func @known(%x: f64) -> f64 {
  %disc = adt.make Disc(%x) : (f64) -> !Shape
  %r = adt.switch %disc : !Shape -> f64 {
    case Disc(%radius: f64) {
      %area = arith.mulf %radius, %radius fastmath<fast> : f64
      adt.yield %area : f64
    }
    default { adt.yield %x : f64 }
  }
  func.return %r : f64
}
// CHECK-LABEL: @known
// CHECK-NEXT:    %area = arith.mulf %x, %x fastmath<fast>
// CHECK-NEXT:    func.return %area
