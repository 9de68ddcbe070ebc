// RUN: tanoak-opt %s -p type-check,lower-match,type-check | filecheck %s

// What is reached in several ways is written once, after the tests that lead to it.

!List = !adt.data<@List>
!Colour = !adt.data<@Colour>
!Either = !adt.data<@Either>

adt.data @List { Nil, Cons(f64, !List) }
adt.data @Colour { Red, Green, Blue }
adt.data @Either { Left(f64), Right(f64) }

// CHECK-LABEL: @body
// CHECK:         %arm, [[SLOT:%\w+]] = adt.switch %xs
// CHECK-NOT:     arith.negf
// CHECK:         %r = scf.index_switch %arm
// CHECK-NEXT:    case 0 {
// CHECK-NEXT:      scf.yield [[SLOT]]
// CHECK-NEXT:    }
// CHECK-NEXT:    default {
// CHECK-NEXT:      arith.negf %d
func.func @body(%xs: !List, %d: f64) -> f64 {
  %r = adt.match %xs : !List -> f64 {
    case Cons(_, Cons(%second: f64, _)) { adt.yield %second : f64 }
    case _ {
      %negated = arith.negf %d : f64
      adt.yield %negated : f64
    }
  }
  func.return %r : f64
}

// CHECK-LABEL: @subtree
// CHECK-NEXT:    %next = adt.switch %a
// CHECK:           adt.switch %b
// CHECK-NOT:     adt.switch
// CHECK:         %arm = scf.if
// CHECK-NEXT:      adt.switch %c
// CHECK-NOT:     adt.switch
// CHECK:         scf.index_switch %arm
func.func @subtree(%a: !Colour, %b: !Colour, %c: !Colour) {
  adt.match %a, %b, %c : !Colour, !Colour, !Colour {
    case Red, Red, _ { adt.yield }
    case _, _, Red { adt.yield }
    case _, _, _ { adt.yield }
  }
  func.return
}

// CHECK-LABEL: @guard
// CHECK-NOT:     arith.cmpf
// CHECK:         scf.if
// CHECK-NEXT:      %positive = arith.cmpf ogt, %x, %zero
// CHECK-NOT:     {{arith.cmpf|scf.if}}
// CHECK:         scf.index_switch %arm
func.func @guard(%e: !Either, %zero: f64) -> f64 {
  %r = adt.match %e : !Either -> f64 {
    case Left(%x: f64) | Right(%x: f64) if {
      %positive = arith.cmpf ogt, %x, %zero : f64
      adt.yield %positive : i1
    } { adt.yield %x : f64 }
    case _ { adt.yield %zero : f64 }
  }
  func.return %r : f64
}
