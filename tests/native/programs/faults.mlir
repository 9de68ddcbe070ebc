func.func @checked(%i: i32, %x: f32) -> i32 {
  %1 = arith.constant 1 : index
  %a = core.alloc %1 of <f64>
  %limit = arith.constant 3 : i32
  %ok = arith.cmpi ult, %i, %limit : i32
  core.check %ok, "IndexError", "{{{}}} \22 and {}" (%i, %x : i32, f32)
  core.keep %a : !core.ref
  func.return %i : i32
}

func.func @allocate(%n: index) -> !core.ref {
  %a = core.alloc %n of <f64> uninitialized
  func.return %a : !core.ref
}

func.func @endless_tape() {
  %tape = core.new_tape
  %true = arith.constant true
  %x = arith.constant 1.0 : f64
  scf.while () : () -> () {
    core.push %tape "x" (%x : f64)
    scf.condition(%true)
  } do {
    scf.yield
  }
  func.return
}

func.func @depth(%n: i64) -> i64 {
  %0 = arith.constant 0 : i64
  %1 = arith.constant 1 : i64
  %done = arith.cmpi eq, %n, %0 : i64
  %depth = scf.if %done -> (i64) {
    scf.yield %0 : i64
  } else {
    %m = arith.subi %n, %1 : i64
    %below = func.call @depth(%m) : (i64) -> i64
    %here = arith.addi %below, %1 : i64
    scf.yield %here : i64
  }
  func.return %depth : i64
}

// Each call passes a new array on, and the last gives its length.
func.func private @count_down(%n: index, %a: !core.ref) -> index {
  %0 = arith.constant 0 : index
  %1 = arith.constant 1 : index
  %done = arith.cmpi eq, %n, %0 : index
  %result = scf.if %done -> (index) {
    %length = core.length %a
    scf.yield %length : index
  } else {
    %m = arith.subi %n, %1 : index
    %b = core.alloc %1 of <f64>
    %rest = func.call @count_down(%m, %b) : (index, !core.ref) -> index
    scf.yield %rest : index
  }
  func.return %result : index
}

func.func @tail_calls(%n: index) -> index {
  %null = core.null : !core.ref
  %length = func.call @count_down(%n, %null) : (index, !core.ref) -> index
  func.return %length : index
}

func.func @endless_tail_calls(%n: i64) -> i64 {
  %m = func.call @endless_tail_calls(%n) : (i64) -> i64
  func.return %m : i64
}

func.func @endless_while() {
  %true = arith.constant true
  scf.while () : () -> () {
    scf.condition(%true)
  } do {
    scf.yield
  }
  func.return
}

func.func @long_for(%n: index, %x: f64) -> f64 {
  %0 = arith.constant 0 : index
  %1 = arith.constant 1 : index
  %total = scf.for %i = %0 to %n step %1 iter_args(%s = %x) -> (f64) {
    %next = arith.addf %s, %x : f64
    scf.yield %next : f64
  }
  func.return %total : f64
}
