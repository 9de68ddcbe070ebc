// RUN: tanoak-opt %s -p lower-match,simplify --split-input-file | filecheck %s

// Adding zero and multiplying by zero change -0.0 and NaN, so only the product by one goes.
func.func @exact_floats(%x: f64) -> (f64, f64, f64) {
  %zero = arith.constant 0.0 : f64
  %one = arith.constant 1.0 : f64
  %sum = arith.addf %x, %zero : f64
  %nothing = arith.mulf %x, %zero : f64
  %same = arith.mulf %x, %one : f64
  func.return %sum, %nothing, %same : f64, f64, f64
}

// CHECK:      builtin.module {
// CHECK-NEXT:   func.func @exact_floats(%x: f64) -> (f64, f64, f64) attributes {core.signature = (f64) -> (f64, f64, f64)} {
// CHECK-NEXT:     %zero = arith.constant 0.000000e+00 : f64
// CHECK-NEXT:     %sum = arith.addf %x, %zero : f64
// CHECK-NEXT:     %nothing = arith.mulf %x, %zero : f64
// CHECK-NEXT:     func.return %sum, %nothing, %x : f64, f64, f64
// CHECK-NEXT:   }
// CHECK-NEXT: }

// -----

!List = !adt.data<@List>
adt.data @List { Nil, Cons(f64, !List) }

func.func private @head(%list: !List) -> f64 {
  %x = adt.match partial %list : !List -> f64 {
    case Cons(%x: f64, _) { adt.yield %x : f64 }
  }
  func.return %x : f64
}

func.func @known_constructor(%x: f64, %rest: !List) -> f64 {
  %list = adt.make Cons(%x, %rest) : (f64, !List) -> !List
  %y = func.call @head(%list) : (!List) -> f64
  func.return %y : f64
}

// CHECK:      builtin.module {
// CHECK-NEXT:   adt.data @List { Nil, Cons(f64, !adt.data<@List>) }
// CHECK-NEXT:   func.func @known_constructor(%x: f64, %rest: !core.ref) -> f64 attributes {core.signature = (f64, !adt.data<@List>) -> f64} {
// CHECK-NEXT:     func.return %x : f64
// CHECK-NEXT:   }
// CHECK-NEXT: }

// -----

// The first load repeats a store. The second must stay, as %b may be %a.
func.func @loads(%a: memref<1xf64>, %b: memref<1xf64>, %x: f64, %y: f64) -> (f64, f64) {
  %c0 = arith.constant 0 : index
  memref.store %x, %a[%c0] : memref<1xf64>
  %known = memref.load %a[%c0] : memref<1xf64>
  memref.store %y, %b[%c0] : memref<1xf64>
  %unknown = memref.load %a[%c0] : memref<1xf64>
  func.return %known, %unknown : f64, f64
}

// CHECK:      builtin.module {
// CHECK-NEXT:   func.func @loads(%a: !core.ref, %a_offset: index, %b: !core.ref, %b_offset: index, %x: f64, %y: f64) -> (f64, f64) attributes {core.signature = (memref<1xf64>, memref<1xf64>, f64, f64) -> (f64, f64), core.names = ["a", "b", "x", "y"]} {
// CHECK-NEXT:     core.store %x, %a[%a_offset] slot 0 of <f64> : f64
// CHECK-NEXT:     core.store %y, %b[%b_offset] slot 0 of <f64> : f64
// CHECK-NEXT:     %unknown = core.load %a[%a_offset] slot 0 of <f64> : f64
// CHECK-NEXT:     func.return %x, %unknown : f64, f64
// CHECK-NEXT:   }
// CHECK-NEXT: }

// -----

// %spare only feeds itself, through the recursion and through the loop.
func.func private @count(%n: index, %spare: f64) -> (index, f64) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %total, %unused = scf.for %i = %c0 to %n step %c1 iter_args(%sum = %c1, %s = %spare) -> (index, f64) {
    %below, %t = func.call @count(%i, %s) : (index, f64) -> (index, f64)
    %next = arith.addi %sum, %below : index
    %u = math.exp %t : f64
    scf.yield %next, %u : index, f64
  }
  func.return %total, %unused : index, f64
}

func.func @dead_cycle(%n: index, %x: f64) -> index {
  %total, %unused = func.call @count(%n, %x) : (index, f64) -> (index, f64)
  func.return %total : index
}

// CHECK:      builtin.module {
// CHECK-NEXT:   func.func private @count(%n: index) -> index {
// CHECK-NEXT:     %c0 = arith.constant 0 : index
// CHECK-NEXT:     %c1 = arith.constant 1 : index
// CHECK-NEXT:     %total = scf.for %i = %c0 to %n step %c1 iter_args(%sum = %c1) -> (index) {
// CHECK-NEXT:       %below = func.call @count(%i) : (index) -> index
// CHECK-NEXT:       %next = arith.addi %sum, %below : index
// CHECK-NEXT:       scf.yield %next : index
// CHECK-NEXT:     }
// CHECK-NEXT:     func.return %total : index
// CHECK-NEXT:   }
// CHECK-NEXT:   func.func @dead_cycle(%n: index, %x: f64) -> index attributes {core.signature = (index, f64) -> index} {
// CHECK-NEXT:     %total = func.call @count(%n) : (index) -> index
// CHECK-NEXT:     func.return %total : index
// CHECK-NEXT:   }
// CHECK-NEXT: }

// -----

// A load that does not fit its record stays, since only an arm that never runs can hold it.
func.func @other_constructor(%x: f64, %never: i1) -> (f64, f64) {
  %leaf = core.record 0 (%x : f64) of <f64>
  %own = core.load %leaf slot 0 of <f64> frozen : f64
  %y = scf.if %never -> (f64) {
    %other = core.load %leaf slot 1 of <ref, f64> frozen : f64
    scf.yield %other : f64
  } else {
    scf.yield %x : f64
  }
  func.return %own, %y : f64, f64
}

// CHECK:      func.func @other_constructor
// CHECK:        core.load %leaf slot 1
// CHECK:        func.return %x, %y
