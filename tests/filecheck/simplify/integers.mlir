// RUN: tanoak-opt %s -p simplify --split-input-file | filecheck %s

// Every call passes the same %step, and the second result repeats the first.
// CHECK:       func.call @count(%n) : (index) -> index
// CHECK:       func.func private @count(%n: index) -> index
func.func @twice(%n: index) -> index {
  %c2 = arith.constant 2 : index
  %a, %b = func.call @count(%n, %c2) : (index, index) -> (index, index)
  %sum = arith.addi %a, %b : index
  func.return %sum : index
}

func.func private @count(%n: index, %step: index) -> (index, index) {
  %more = arith.cmpi sgt, %n, %step : index
  %total = scf.if %more -> (index) {
    %less = arith.subi %n, %step : index
    %a, %b = func.call @count(%less, %step) : (index, index) -> (index, index)
    %product = arith.muli %a, %b : index
    scf.yield %product : index
  } else {
    scf.yield %n : index
  }
  func.return %total, %total : index, index
}

// -----

// Inside the loop the two sizes are equal, and after it they need not be.
// CHECK-LABEL: @if_it_runs
// CHECK:         scf.for
// CHECK-NEXT:      arith.muli %{{.*}}, %a :
// CHECK:         arith.addi %{{.*}}, %b :
func.func @if_it_runs(%a: index, %b: index, %n: index) -> index {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %idle = arith.cmpi sle, %n, %c0 : index
  %equal = arith.cmpi eq, %a, %b : index
  %ok = arith.ori %idle, %equal : i1
  core.check %ok, "ValueError", "the sizes differ"
  %power = scf.for %i = %c0 to %n step %c1 iter_args(%so_far = %c1) -> (index) {
    %next = arith.muli %so_far, %b : index
    scf.yield %next : index
  }
  %sum = arith.addi %power, %b : index
  func.return %sum : index
}

// -----

// CHECK-LABEL: @negated_comparison
// CHECK-NEXT:    %[[RESULT:.*]] = arith.cmpi sge, %a, %b
// CHECK-NEXT:    func.return %[[RESULT]]
func.func @negated_comparison(%a: index, %b: index) -> i1 {
  %false = arith.constant false
  %less = arith.cmpi slt, %a, %b : index
  %not_less = arith.cmpi eq, %less, %false : i1
  func.return %not_less : i1
}
