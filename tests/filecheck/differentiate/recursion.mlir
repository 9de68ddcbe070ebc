// RUN: tanoak-opt %s -p lower-match,differentiate | filecheck %s

// A recursion becomes two sweeps. The forward one tapes only the product of the rest: the reverse
// one reads each cell again, and adds into its shadow.
!List = !adt.data<@List>
adt.data @List { Nil, Cons(f64, !List) }

func.func private @product(%list: !List) -> f64 {
  %result = adt.match %list : !List -> f64 {
    case Nil {
      %one = arith.constant 1.0 : f64
      adt.yield %one : f64
    }
    case Cons(%x: f64, %rest: !List) {
      %p = func.call @product(%rest) : (!List) -> f64
      %q = arith.mulf %x, %p : f64
      adt.yield %q : f64
    }
  }
  func.return %result : f64
}

func.func @slopes(%list: !List) -> !ad.tangent<!List> {
  %d = ad.gradient @product(%list) wrt [0] : (!List) -> !ad.tangent<!List>
  func.return %d : !ad.tangent<!List>
}

// CHECK:      builtin.module {
// CHECK-NEXT:   adt.data @List { Nil, Cons(f64, !adt.data<@List>) }
// CHECK-NEXT:   adt.data @List.tangent { Nil, Cons(f64, !adt.data<@List.tangent>) } attributes {ad.derives = !ad.tangent<!adt.data<@List>>}
// CHECK-NEXT:   func.func private @product_forward(%list: !core.ref, %tape: !core.tape) -> f64 {
// CHECK-NEXT:     %0 = arith.constant 0 : index
// CHECK-NEXT:     %one = arith.constant 1.000000e+00 : f64
// CHECK-NEXT:     %tag = core.tag %list
// CHECK-NEXT:     %1 = arith.cmpi eq, %tag, %0 : index
// CHECK-NEXT:     %result = scf.if %1 -> (f64) {
// CHECK-NEXT:       scf.yield %one : f64
// CHECK-NEXT:     } else {
// CHECK-NEXT:       %x = core.load %list slot 0 of <f64, ref> frozen : f64
// CHECK-NEXT:       %rest = core.load %list slot 1 of <f64, ref> frozen : !core.ref
// CHECK-NEXT:       %p = func.call @product_forward(%rest, %tape) : (!core.ref, !core.tape) -> f64
// CHECK-NEXT:       %q = arith.mulf %x, %p : f64
// CHECK-NEXT:       core.push %tape "product" (%p : f64)
// CHECK-NEXT:       scf.yield %q : f64
// CHECK-NEXT:     }
// CHECK-NEXT:     func.return %result : f64
// CHECK-NEXT:   }
// CHECK-NEXT:   func.func private @product_reverse(%list: !core.ref, %d_list: !core.ref, %tape: !core.tape, %d_result: f64) {
// CHECK-NEXT:     %0 = arith.constant 0 : index
// CHECK-NEXT:     %tag = core.tag %list
// CHECK-NEXT:     %1 = arith.cmpi eq, %tag, %0 : index
// CHECK-NEXT:     scf.if %1 {
// CHECK-NEXT:     } else {
// CHECK-NEXT:       %p = core.pop %tape "product" : f64
// CHECK-NEXT:       %x = core.load %list slot 0 of <f64, ref> frozen : f64
// CHECK-NEXT:       %rest = core.load %list slot 1 of <f64, ref> frozen : !core.ref
// CHECK-NEXT:       %d_rest = core.load %d_list slot 1 of <f64, ref> frozen : !core.ref
// CHECK-NEXT:       %d_x = core.scale %d_result, %p : f64
// CHECK-NEXT:       %d_p = core.scale %d_result, %x : f64
// CHECK-NEXT:       func.call @product_reverse(%rest, %d_rest, %tape, %d_p) : (!core.ref, !core.ref, !core.tape, f64) -> ()
// CHECK-NEXT:       %2 = core.load %d_list slot 0 of <f64, ref> : f64
// CHECK-NEXT:       %3 = arith.addf %2, %d_x fastmath<reassoc,nsz,contract> : f64
// CHECK-NEXT:       core.store %3, %d_list slot 0 of <f64, ref> : f64
// CHECK-NEXT:     }
// CHECK-NEXT:     func.return
// CHECK-NEXT:   }
// CHECK-NEXT:   func.func @slopes(%list: !core.ref) -> !core.ref attributes {core.signature = (!adt.data<@List>) -> !adt.data<@List.tangent>} {
// CHECK-NEXT:     %0 = arith.constant 1.000000e+00 : f64
// CHECK-NEXT:     %d_list = core.zeros(%list) : (!core.ref) -> !core.ref
// CHECK-NEXT:     %tape = core.new_tape
// CHECK-NEXT:     %1 = func.call @product_forward(%list, %tape) : (!core.ref, !core.tape) -> f64
// CHECK-NEXT:     func.call @product_reverse(%list, %d_list, %tape, %0) : (!core.ref, !core.ref, !core.tape, f64) -> ()
// CHECK-NEXT:     %d_list_1 = core.freeze %d_list
// CHECK-NEXT:     func.return %d_list_1 : !core.ref
// CHECK-NEXT:   }
// CHECK-NEXT: }
