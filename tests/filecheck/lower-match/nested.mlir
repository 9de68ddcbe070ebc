// RUN: tanoak-opt %s -p type-check,lower-match,lower-match,type-check | filecheck %s

// Where nothing is shared, each body stands where it is chosen.

!Nat = !adt.data<@Nat>
!Colour = !adt.data<@Colour>
!Spring = !adt.data<@Spring>
!Point = !agg.struct<@Point>

adt.data @Nat { Z, S(!Nat) }
adt.data @Colour { Red, Green, Blue }
adt.data @Spring { Slack, Taut(stretch: f64, nodiff stiffness: f64) }
agg.struct @Point { x: f64, id: i32 }

// CHECK-LABEL: @each_tag_once
// CHECK-NEXT:    %r = adt.switch %n :
// CHECK-NEXT:      case Z {
// CHECK-NEXT:        adt.yield %n
// CHECK-NEXT:      }
// CHECK-NEXT:      case S([[INNER:%\w+]]: !adt.data<@Nat>) {
// CHECK-NEXT:        adt.switch [[INNER]] :
// CHECK-NEXT:          case Z {
// CHECK-NEXT:            adt.yield %one
// CHECK-NEXT:          }
// CHECK-NEXT:          case S(%m: !adt.data<@Nat>) {
// CHECK-NEXT:            adt.yield %m
// CHECK-NOT:     adt.switch
func.func @each_tag_once(%n: !Nat, %one: !Nat) -> !Nat {
  %r = adt.match %n : !Nat -> !Nat {
    case Z { adt.yield %n : !Nat }
    case S(Z) { adt.yield %one : !Nat }
    case S(S(%m: !Nat)) { adt.yield %m : !Nat }
  }
  func.return %r : !Nat
}

// CHECK-LABEL: @alternatives_share_the_default
// CHECK-NEXT:    %r = adt.switch %c :
// CHECK-NEXT:      case Green {
// CHECK-NEXT:        adt.yield %y
// CHECK-NEXT:      }
// CHECK-NEXT:      default {
// CHECK-NEXT:        adt.yield %x
func.func @alternatives_share_the_default(%c: !Colour, %x: f64, %y: f64) -> f64 {
  %r = adt.match %c : !Colour -> f64 {
    case Red | Blue { adt.yield %x : f64 }
    case Green { adt.yield %y : f64 }
  }
  func.return %r : f64
}

// CHECK-LABEL: @integers_jump
// CHECK-NEXT:    [[ID:%\w+]] = agg.get %p["id"]
// CHECK-NEXT:    [[INDEX:%\w+]] = arith.index_cast [[ID]]
// CHECK-NEXT:    %r = scf.index_switch [[INDEX]]
// CHECK-NEXT:    case 1 {
// CHECK-NEXT:      %x = agg.get %p["x"]
// CHECK:         case -2 {
// CHECK:         default {
// CHECK:           core.check {{%\w+}}, "ValueError", "no arm matches {{[{][{]id: [{][}][}][}]}}" (
func.func @integers_jump(%p: !Point, %y: f64) -> f64 {
  %r = adt.match partial %p : !Point -> f64 {
    case {id: 1, x: %x: f64} { adt.yield %x : f64 }
    case {id: -2} { adt.yield %y : f64 }
  }
  func.return %r : f64
}

// CHECK-LABEL: @miss_shows_constructors
// CHECK:         core.check {{%\w+}}, "ValueError", "no arm matches Green"
// CHECK:         core.check {{%\w+}}, "ValueError", "no arm matches Blue"
func.func @miss_shows_constructors(%c: !Colour) {
  adt.match partial %c : !Colour {
    case Red { adt.yield }
  }
  func.return
}

// CHECK-LABEL: @known_constructor
// CHECK-NOT:     adt.switch
// CHECK:         func.return %n
func.func @known_constructor(%n: !Nat) -> !Nat {
  %next = adt.make S(%n) : (!Nat) -> !Nat
  %three = arith.constant 3 : i64
  %pair = agg.make(%next, %three) : (!Nat, i64) -> tuple<!Nat, i64>
  %r = adt.match %pair : tuple<!Nat, i64> -> !Nat {
    case (S(%m: !Nat), 3) { adt.yield %m : !Nat }
    case _ {
      %dead = adt.match partial %n : !Nat -> !Nat {
        case S(%m: !Nat) { adt.yield %m : !Nat }
      }
      adt.yield %dead : !Nat
    }
  }
  func.return %r : !Nat
}

// Folding this would let a derivative through the field.
// CHECK-LABEL: @nodiff_field_is_not_folded
// CHECK:         adt.switch %s
func.func @nodiff_field_is_not_folded(%x: f64) -> f64 {
  %s = adt.make Taut(%x, %x) : (f64, f64) -> !Spring
  %r = adt.match partial %s : !Spring -> f64 {
    case Taut(_, %k: f64) { adt.yield %k : f64 }
  }
  func.return %r : f64
}

adt.data @Rope { End, Knot(f64, i64, !adt.data<@Rope>) }

// CHECK-NOT:   ad.derives
// CHECK-LABEL: @derived_type
// CHECK-NEXT:    adt.switch %d : !ad.tangent<!adt.data<@Rope>>
// CHECK-NEXT:      case Knot(%x: f64, {{%\w+}}: !ad.tangent<!adt.data<@Rope>>) {
func.func @derived_type(%d: !ad.tangent<!adt.data<@Rope>>) -> f64 {
  %r = adt.match partial %d : !ad.tangent<!adt.data<@Rope>> -> f64 {
    case Knot(%x: f64, End) { adt.yield %x : f64 }
  }
  func.return %r : f64
}
