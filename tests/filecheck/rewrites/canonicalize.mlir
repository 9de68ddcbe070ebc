// RUN: tanoak-opt %s -p canonicalize | filecheck %s

// CHECK: fn.import "prelude"
fn.import "prelude"

!Body = !agg.struct<@Body>
!Maybe = !adt.data<@Option, !Body>
!Floats = !adt.data<@List, f64>
agg.struct @Body { speed: f64, nodiff mass: f64 }
agg.struct @Store { nodiff cells: memref<f64> }

// CHECK-LABEL: func.func @fields
// CHECK-NEXT:    %mass = ad.stop_gradient(%y)
// CHECK-NEXT:    %old = agg.get %b["mass"]
// CHECK-NEXT:    func.return %y, %mass, %old, %x
func.func @fields(%b: !Body, %x: f64, %y: f64) -> (f64, f64, f64, f64) {
  %made = agg.make(%x, %y) : (f64, f64) -> !Body
  %faster = agg.with %made[0] = %y : !Body, f64
  %speed = agg.get %faster["speed"] : !Body -> f64
  %mass = agg.get %faster["mass"] : !Body -> f64
  %once = agg.with %b["speed"] = %y : !Body, f64
  %twice = agg.with %once["speed"] = %x : !Body, f64
  %old = agg.get %twice["mass"] : !Body -> f64
  %new = agg.get %twice[0] : !Body -> f64
  func.return %speed, %mass, %old, %new : f64, f64, f64, f64
}

// CHECK-LABEL: func.func @memory_keeps_its_field
// CHECK-NEXT:    agg.make
// CHECK-NEXT:    agg.get
func.func @memory_keeps_its_field(%m: memref<f64>) -> memref<f64> {
  %store = agg.make(%m) : (memref<f64>) -> !agg.struct<@Store>
  %cells = agg.get %store["cells"] : !agg.struct<@Store> -> memref<f64>
  func.return %cells : memref<f64>
}

// CHECK-LABEL: func.func @guarded
// CHECK-NEXT:    %[[SPEED:.*]] = agg.get %b["speed"]
// CHECK-NEXT:    %fast = arith.cmpf ogt, %[[SPEED]], %x
// CHECK-NEXT:    %r = scf.if %fast
// CHECK-NEXT:      scf.yield %[[SPEED]]
// CHECK-NEXT:    } else {
// CHECK-NEXT:      scf.yield %x
func.func @guarded(%b: !Body, %x: f64) -> f64 {
  %some = adt.make Some(%b) : (!Body) -> !Maybe
  %n = arith.constant 255 : i8
  %r = adt.match %some, %n : !Maybe, i8 -> f64 {
    case None, _ { adt.yield %x : f64 }
    case Some({mass: %v: f64}), 0 { adt.yield %v : f64 }
    case Some({speed: %v: f64}), 1 | -1 if {
      %fast = arith.cmpf ogt, %v, %x : f64
      adt.yield %fast : i1
    } { adt.yield %v : f64 }
    case _, _ { adt.yield %x : f64 }
  }
  func.return %r : f64
}

// CHECK-LABEL: func.func @first_option_unknown
// CHECK:         adt.match
func.func @first_option_unknown(%x: f64, %rest: !Floats) -> f64 {
  %xs = adt.make Cons(%x, %rest) : (f64, !Floats) -> !Floats
  %r = adt.match %xs : !Floats -> f64 {
    case Cons(_, Cons(%v: f64, _)) | Cons(%v: f64, _) { adt.yield %v : f64 }
    case Nil { adt.yield %x : f64 }
  }
  func.return %r : f64
}

// CHECK-LABEL: func.func @may_fail
// CHECK-NEXT:    adt.match partial
func.func @may_fail(%xs: !Floats) {
  adt.match partial %xs : !Floats { case Nil { adt.yield } }
  func.return
}

// CHECK-LABEL: func.func @closures
// CHECK-NEXT:    %[[Y:.*]] = arith.mulf %x, %x
// CHECK-NEXT:    %z = fn.call @id(%[[Y]])
// CHECK-NEXT:    func.return %z
func.func @closures(%x: f64, %rest: !Floats) -> f64 {
  %cons = fn.ref Cons : !fn.closure<(f64, !Floats) -> !Floats>
  %id = fn.ref @id : !fn.closure<(f64) -> f64>
  %scale = fn.lambda (%v: f64) -> f64 {
    %y = arith.mulf %v, %x : f64
    fn.yield %y : f64
  }
  %xs = fn.apply %cons(%x, %rest) : (f64, !Floats) -> !Floats
  %r = adt.switch %xs : !Floats -> f64 {
    case Cons(%head: f64, %tail: !Floats) {
      %y = fn.apply %scale(%head) : (f64) -> f64
      adt.yield %y : f64
    }
    default { adt.yield %x : f64 }
  }
  %z = fn.apply %id(%r) : (f64) -> f64
  func.return %z : f64
}

// This @Body is another type, whose mass has a derivative.
// CHECK-LABEL: builtin.module @inner
// CHECK:         func.func @mass
// CHECK-NEXT:      func.return %x
builtin.module @inner {
  agg.struct @Body { mass: f64 }
  func.func @mass(%x: f64) -> f64 {
    %made = agg.make(%x) : (f64) -> !Body
    %mass = agg.get %made["mass"] : !Body -> f64
    func.return %mass : f64
  }
}
