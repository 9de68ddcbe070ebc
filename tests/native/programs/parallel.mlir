// Every iteration takes and drops references to one box, and writes its own element of %out.
// Gives the sum of i / 7, less 1 for each odd i; the largest i; and whether the counts came back.
func.func @work(%n: index, %out: !core.ref, %bad: index) -> (f64, index, i1) {
  %0 = arith.constant 0 : index
  %1 = arith.constant 1 : index
  %one = arith.constant 1.0 : f64
  %seven = arith.constant 7.0 : f64
  %array = core.alloc %1 of <f64>
  core.store %seven, %array[%0] slot 0 of <f64> first : f64
  %box = core.record 0 (%array : !core.ref) of <ref>
  %sum, %last = scf.for %i = %0 to %n step %1 iter_args(%s = %one, %m = %0) -> (f64, index) {
    %ok = arith.cmpi ult, %i, %bad : index
    core.check %ok, "ValueError", "iteration {}" (%i : index)
    %inner = core.load %box slot 0 of <ref> frozen : !core.ref
    %copy, %reused = core.thaw %inner of <f64>
    %own = core.record 0 (%box, %inner : !core.ref, !core.ref) of <ref, ref>
    %divisor = core.load %copy[%0] slot 0 of <f64> : f64
    %word = arith.index_cast %i : index to i64
    %x = arith.sitofp %word : i64 to f64
    %term = arith.divf %x, %divisor : f64
    core.store %x, %out[%i] slot 0 of <f64> : f64
    %added = arith.addf %term, %s : f64
    %odd = arith.trunci %word : i64 to i1
    %next = scf.if %odd -> (f64) {
      %less = arith.subf %added, %one : f64
      scf.yield %less : f64
    } else {
      scf.yield %added : f64
    }
    %most = arith.maxsi %m, %i : index
    scf.yield %next, %most : f64, index
  } {core.independent, core.parallel}
  %again = core.load %box slot 0 of <ref> frozen : !core.ref
  %thawed, %unique = core.thaw %again of <f64>
  func.return %sum, %last, %unique : f64, index, i1
}

// Iteration %stuck never ends, and iteration %bad fails.
func.func @stuck(%stuck: index, %bad: index) {
  %0 = arith.constant 0 : index
  %1 = arith.constant 1 : index
  %n = arith.constant 8 : index
  scf.for %i = %0 to %n step %1 {
    %ok = arith.cmpi ne, %i, %bad : index
    core.check %ok, "ValueError", "iteration {}" (%i : index)
    %spins = arith.cmpi uge, %i, %stuck : index
    scf.while () : () -> () {
      scf.condition(%spins)
    } do {
      scf.yield
    }
  } {core.independent, core.parallel}
  func.return
}

// Not a reduction, so it must run in order.
func.func @doubling(%n: index) -> index {
  %0 = arith.constant 0 : index
  %1 = arith.constant 1 : index
  %power = scf.for %i = %0 to %n step %1 iter_args(%p = %1) -> (index) {
    %next = arith.addi %p, %p : index
    scf.yield %next : index
  } {core.independent, core.parallel}
  func.return %power : index
}

// Objects made in the loop outlive it, so it must run on the caller's heap.
func.func @rows(%n: index) -> index {
  %0 = arith.constant 0 : index
  %1 = arith.constant 1 : index
  %rows = core.alloc %n of <ref>
  scf.for %i = %0 to %n step %1 {
    %row = core.alloc %i of <f64>
    core.store %row, %rows[%i] slot 0 of <ref> first : !core.ref
  } {core.independent, core.parallel}
  %row = core.load %rows[%1] slot 0 of <ref> : !core.ref
  %length = core.length %row
  func.return %length : index
}

func.func @available() -> index {
  %n = core.threads
  func.return %n : index
}
