// A list is Nil (tag 0) or Cons (tag 1) of a float, a constant word and a list.

func.func private @range(%n: index) -> !core.ref {
  %0 = arith.constant 0 : index
  %1 = arith.constant 1 : index
  %nil = core.record 0 of <>
  %list = scf.for %i = %0 to %n step %1 iter_args(%rest = %nil) -> (!core.ref) {
    %word = arith.index_cast %i : index to i32
    %x = arith.sitofp %word : i32 to f64
    %cell = core.record 1 (%word, %x, %rest : i32, f64, !core.ref) of <const i32, f64, ref>
    scf.yield %cell : !core.ref
  }
  func.return %list : !core.ref
}

func.func private @sum(%list: !core.ref) -> f64 {
  %tag = core.tag %list
  %total = scf.index_switch %tag -> f64
  case 0 {
    %zero = arith.constant 0.0 : f64
    scf.yield %zero : f64
  }
  default {
    %x = core.load %list slot 1 of <const i32, f64, ref> frozen : f64
    %rest = core.load %list slot 2 of <const i32, f64, ref> frozen : !core.ref
    %others = func.call @sum(%rest) : (!core.ref) -> f64
    %both = arith.addf %x, %others : f64
    scf.yield %both : f64
  }
  func.return %total : f64
}

func.func @sum_range(%n: index) -> (f64, !core.ref) {
  %list = func.call @range(%n) : (index) -> !core.ref
  %total = func.call @sum(%list) : (!core.ref) -> f64
  func.return %total, %list : f64, !core.ref
}

// The twin gets 2 in its first cell, then is cloned and added onto itself.
func.func @twins(%n: index, %m: index) -> (f64, f64) {
  %list = func.call @range(%n) : (index) -> !core.ref
  %other = func.call @range(%m) : (index) -> !core.ref
  %twin, %other_twin = core.zeros(%list, %other) : (!core.ref, !core.ref) -> (!core.ref, !core.ref)
  %two = arith.constant 2.0 : f64
  core.store %two, %twin slot 0 of <f64, ref> : f64
  %copy = core.clone(%twin) : (!core.ref) -> !core.ref
  core.accumulate %twin, %twin, %copy, %other_twin : !core.ref, !core.ref, !core.ref, !core.ref
  %first = core.load %twin slot 0 of <f64, ref> : f64
  %rest = core.load %twin slot 1 of <f64, ref> frozen : !core.ref
  %second = core.load %rest slot 0 of <f64, ref> : f64
  func.return %first, %second : f64, f64
}

// An array that holds another twice, and a null. Gives what a write to one is seen as in the other.
func.func @sharing(%a: !core.ref) -> (f64, f64, f64, f64, f64, index) {
  %0 = arith.constant 0 : index
  %1 = arith.constant 1 : index
  %3 = arith.constant 3 : index
  %five = arith.constant 5.0 : f64
  %pair = core.alloc %3 of <const i8, ref, shape index>
  core.store %a, %pair[%0] slot 1 of <const i8, ref, shape index> first : !core.ref
  core.store %a, %pair[%1] slot 1 of <const i8, ref, shape index> first : !core.ref
  core.store %3, %pair[%1] slot 2 of <const i8, ref, shape index> first : index
  %apart = core.zeros(%pair) : (!core.ref) -> !core.ref
  %shared = core.shared_zeros(%pair) : (!core.ref) -> !core.ref
  %x = func.call @write_and_read(%apart, %five) : (!core.ref, f64) -> f64
  %y = func.call @write_and_read(%shared, %five) : (!core.ref, f64) -> f64
  %copy = core.clone(%shared) : (!core.ref) -> !core.ref
  core.accumulate shared %copy, %shared : !core.ref, !core.ref
  %once = func.call @read(%copy) : (!core.ref) -> f64
  core.accumulate %copy, %shared : !core.ref, !core.ref
  %twice = func.call @read(%copy) : (!core.ref) -> f64
  %original = func.call @read(%shared) : (!core.ref) -> f64
  %size = core.load %apart[%1] slot 1 of <ref, shape index> : index
  func.return %x, %y, %once, %twice, %original, %size : f64, f64, f64, f64, f64, index
}

func.func private @write_and_read(%pair: !core.ref, %x: f64) -> f64 {
  %0 = arith.constant 0 : index
  %first = core.load %pair[%0] slot 0 of <ref, shape index> : !core.ref
  core.store %x, %first[%0] slot 0 of <f64> : f64
  %seen = func.call @read(%pair) : (!core.ref) -> f64
  func.return %seen : f64
}

func.func private @read(%pair: !core.ref) -> f64 {
  %0 = arith.constant 0 : index
  %1 = arith.constant 1 : index
  %second = core.load %pair[%1] slot 0 of <ref, shape index> : !core.ref
  %x = core.load %second[%0] slot 0 of <f64> : f64
  func.return %x : f64
}

// A cell that holds itself. The clone's cycle must be its own.
func.func @cycle() -> f64 {
  %one = arith.constant 1.0 : f64
  %two = arith.constant 2.0 : f64
  %null = core.null : !core.ref
  %cell = core.record 0 (%null, %one : !core.ref, f64) of <ref, f64>
  core.store %cell, %cell slot 0 of <ref, f64> : !core.ref
  %copy = core.clone(%cell) : (!core.ref) -> !core.ref
  core.store %two, %copy slot 1 of <ref, f64> : f64
  %next = core.load %copy slot 0 of <ref, f64> : !core.ref
  core.store %null, %cell slot 0 of <ref, f64> : !core.ref
  core.store %null, %copy slot 0 of <ref, f64> : !core.ref
  %x = core.load %next slot 1 of <ref, f64> : f64
  func.return %x : f64
}

func.func private @insert(%t: !core.ref, %i: index, %x: f64) -> (!core.ref, i1) {
  %a, %reused = core.thaw %t of <f64>
  core.store %x, %a[%i] slot 0 of <f64> : f64
  %frozen = core.freeze %a
  func.return %frozen, %reused : !core.ref, i1
}

// Inserts at every index, and counts the inserts that were in place.
func.func @fill(%t: !core.ref, %keep: i1) -> (index, f64) {
  %0 = arith.constant 0 : index
  %1 = arith.constant 1 : index
  %x = arith.constant 7.0 : f64
  %n = core.length %t
  %filled, %count = scf.for %i = %0 to %n step %1 iter_args(%u = %t, %c = %0) -> (!core.ref, index) {
    %v, %reused = func.call @insert(%u, %i, %x) : (!core.ref, index, f64) -> (!core.ref, i1)
    %one = arith.select %reused, %1, %0 : index
    %next = arith.addi %c, %one : index
    scf.if %keep {
      core.keep %v : !core.ref
    }
    scf.yield %v, %next : !core.ref, index
  }
  %first = core.load %filled[%0] slot 0 of <f64> frozen : f64
  func.return %count, %first : index, f64
}

func.func @kept() -> (i1, i1, i1, f64) {
  %0 = arith.constant 0 : index
  %x = arith.constant 7.0 : f64
  %constant = core.constant dense<[1.5, 2.5]> : tensor<2xf64>
  %a, %from_constant = func.call @insert(%constant, %0, %x) : (!core.ref, index, f64) -> (!core.ref, i1)
  %b, %while_kept = core.thaw %a of <f64>
  core.keep %a : !core.ref
  %c, %afterwards = core.thaw %a of <f64>
  %old = core.load %constant[%0] slot 0 of <f64> frozen : f64
  func.return %from_constant, %while_kept, %afterwards, %old : i1, i1, i1, f64
}

// Each step makes an array of `size` floats, which replaces the last in a cell.
func.func @churn(%steps: index, %size: index) -> index {
  %0 = arith.constant 0 : index
  %1 = arith.constant 1 : index
  %cell = core.alloc %1 of <ref>
  scf.for %i = %0 to %steps step %1 {
    %a = core.alloc %size of <f64>
    core.store %a, %cell[%0] slot 0 of <ref> : !core.ref
  }
  %last = core.load %cell[%0] slot 0 of <ref> : !core.ref
  %n = core.length %last
  func.return %n : index
}

// Tapes i and i + 0.5 for each i, with an object between the loops, and gives the sum of i * place.
func.func @taped(%n: index) -> (f64, f64) {
  %0 = arith.constant 0 : index
  %1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f64
  %half = arith.constant 0.5 : f64
  %tape = core.new_tape
  %list = func.call @range(%n) : (index) -> !core.ref
  core.push %tape "list" (%list : !core.ref)
  scf.for %i = %0 to %n step %1 {
    %word = arith.index_cast %i : index to i32
    %x = arith.sitofp %word : i32 to f64
    %y = arith.addf %x, %half : f64
    %odd = arith.trunci %word : i32 to i1
    core.push %tape "first" (%odd, %x : i1, f64)
    core.push %tape "second" (%y : f64)
  }
  %total = scf.for %i = %0 to %n step %1 iter_args(%s = %zero) -> (f64) {
    %y = core.pop %tape "second" : f64
    %odd, %x = core.pop %tape "first" : i1, f64
    %word = arith.index_cast %i : index to i32
    %place = arith.sitofp %word : i32 to f64
    %chosen = arith.select %odd, %x, %y : f64
    %term = arith.mulf %chosen, %place : f64
    %next = arith.addf %s, %term : f64
    scf.yield %next : f64
  }
  %again = core.pop %tape "list" : !core.ref
  %sum = func.call @sum(%again) : (!core.ref) -> f64
  func.return %total, %sum : f64, f64
}
