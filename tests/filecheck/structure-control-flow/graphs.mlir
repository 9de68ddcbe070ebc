// RUN: tanoak-opt %s -p structure-control-flow,structure-control-flow,type-check | filecheck %s

func.func @diamond(%c: i1, %a: tuple<f64>, %b: tuple<f64>) -> f64 {
  cf.cond_br %c, ^join(%a : tuple<f64>), ^join(%b : tuple<f64>)
^join(%chosen: tuple<f64>):
  %x = agg.get %chosen[0] : tuple<f64> -> f64
  func.return %x : f64
^unreachable:
  cf.br ^unreachable
}
// CHECK-LABEL: @diamond
// CHECK-NEXT:    %chosen = scf.if %c -> (tuple<f64>) {
// CHECK-NEXT:      scf.yield %a
// CHECK-NEXT:    } else {
// CHECK-NEXT:      scf.yield %b
// CHECK-NEXT:    }
// CHECK-NEXT:    %x = agg.get %chosen[0]
// CHECK-NEXT:    func.return %x
// CHECK-NEXT:  }

// A plain loop needs no label: the branch's condition is the loop's.
func.func @square_until(%x: f64, %limit: f64) -> f64 {
  cf.br ^head(%x : f64)
^head(%v: f64):
  %small = arith.cmpf olt, %v, %limit : f64
  cf.cond_br %small, ^body, ^exit
^body:
  %next = arith.mulf %v, %v : f64
  cf.br ^head(%next : f64)
^exit:
  func.return %v : f64
}
// CHECK-LABEL: @square_until
// CHECK-NEXT:    %v = scf.while (%{{.*}} = %x) : (f64) -> f64 {
// CHECK-NEXT:      %small = arith.cmpf
// CHECK-NEXT:      %[[NEXT:.*]] = scf.if %small
// CHECK:           scf.condition(%small) %[[NEXT]]

// An early return skips the shared block, which is written once.
func.func @early(%p: i1, %q: i1, %x: f64) -> f64 {
  cf.cond_br %p, ^test, ^shared
^test:
  cf.cond_br %q, ^leave, ^shared
^leave:
  func.return %x : f64
^shared:
  %y = math.exp %x : f64
  func.return %y : f64
}
// CHECK-LABEL: @early
// CHECK:         %next_block = scf.if %p
// CHECK:         %[[GO:.*]] = arith.cmpi eq, %next_block
// CHECK-NEXT:    scf.if %[[GO]]
// CHECK-NEXT:      math.exp
// CHECK-NOT:     math.exp

// A loop with two entries starts with a switch on the one that is next.
func.func @irreducible(%p: i1, %q: i1) {
  cf.cond_br %p, ^a, ^b
^a:
  cf.cond_br %q, ^b, ^exit
^b:
  cf.br ^a
^exit:
  func.return
}
// CHECK-LABEL: @irreducible
// CHECK:         scf.while (%[[LABEL:.*]] = %{{.*}}) : (index) -> index {
// CHECK-NEXT:      scf.index_switch %[[LABEL]]

func.func @nested(%k: i8, %x: f64) -> f64 {
  %r = scf.execute_region -> f64 {
    cf.switch %k : i8, [default: ^same, -1: ^negated]
  ^same:
    scf.yield %x : f64
  ^negated:
    %y = arith.negf %x : f64
    scf.yield %y : f64
  }
  func.return %r : f64
}
// CHECK-LABEL: @nested
// CHECK-NEXT:    scf.execute_region
// CHECK-NEXT:      %[[K:.*]] = arith.index_cast %k
// CHECK-NEXT:      scf.index_switch %[[K]]
// CHECK-NEXT:      case -1 {

func.func @endless() -> f64 {
  cf.br ^spin
^spin:
  cf.br ^spin
}
// CHECK-LABEL: @endless
// CHECK:         scf.while
// CHECK:         func.return
