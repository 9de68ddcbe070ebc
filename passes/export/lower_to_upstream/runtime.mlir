// What `lower-to-upstream` adds to a module, as far as the module needs it.
//
// A pointer leads to an object's first element. Four i64 words lie before it:
//
//   -4  count    references; 0 for a constant, which is never counted, written or freed
//   -3  layout   the number of its elements' type; 0 for a tape
//   -2  tag      its constructor's position; -1 for a borrowed array
//   -1  length   its number of elements; 1 for a record
//
// A borrowed array stands for a caller's memref or tensor. In place of elements, it holds their
// address, and that of the allocation in which they lie.
//
// The functions that switch on the layout are written for each module by `dispatch.py`.

!ptr = !llvm.ptr
!tape = !llvm.struct<(ptr, i64, i64)>  // A buffer, the bytes in use, and its capacity.
!pair = !llvm.struct<(ptr, ptr)>
!entry = !llvm.struct<(array<2 x ptr>, i64, i64, ptr, ptr)>  // Children, key, value, older entry.

func.func private @calloc(i64, i64) -> !ptr
func.func private @realloc(!ptr, i64) -> !ptr
func.func private @memcpy(!ptr, !ptr, i64) -> !ptr
func.func private @free(!ptr)

// Objects

func.func private @tanoak.exists(%pointer: !ptr) -> i1 {
  %null = arith.constant 0 : i64
  %address = llvm.ptrtoint %pointer : !ptr to i64
  %exists = arith.cmpi ne, %address, %null : i64
  func.return %exists : i1
}

func.func private @tanoak.layout(%object: !ptr) -> index {
  %place = llvm.getelementptr %object[-3] : (!ptr) -> !ptr, i64
  %word = llvm.load %place : !ptr -> i64
  %layout = arith.index_cast %word : i64 to index
  func.return %layout : index
}

func.func private @tanoak.tag(%object: !ptr) -> index {
  %zero = arith.constant 0 : i64
  %place = llvm.getelementptr %object[-2] : (!ptr) -> !ptr, i64
  %word = llvm.load %place : !ptr -> i64
  %position = arith.maxsi %word, %zero : i64
  %tag = arith.index_cast %position : i64 to index
  func.return %tag : index
}

func.func private @tanoak.length(%object: !ptr) -> index {
  %place = llvm.getelementptr %object[-1] : (!ptr) -> !ptr, i64
  %word = llvm.load %place : !ptr -> i64
  %length = arith.index_cast %word : i64 to index
  func.return %length : index
}

func.func private @tanoak.zeroed(%size: i64) -> !ptr {
  %one = arith.constant 1 : i64
  %block = func.call @calloc(%one, %size) : (i64, i64) -> !ptr
  %exists = func.call @tanoak.exists(%block) : (!ptr) -> i1
  cf.assert %exists, "out of memory"
  func.return %block : !ptr
}

// An object of zeros and nulls.
func.func private @tanoak.new(%layout: index, %tag: index, %length: index) -> !ptr {
  %one = arith.constant 1 : i64
  %header = arith.constant 32 : i64
  %longest = arith.constant 0x100000000000 : i64
  %layout_word = arith.index_cast %layout : index to i64
  %tag_word = arith.index_cast %tag : index to i64
  %length_word = arith.index_cast %length : index to i64
  %fits = arith.cmpi ult, %length_word, %longest : i64
  cf.assert %fits, "a size is negative or too large"
  %stride = func.call @tanoak.stride(%layout) : (index) -> i64
  %bytes = arith.muli %length_word, %stride : i64
  %size = arith.addi %header, %bytes : i64
  %block = func.call @tanoak.zeroed(%size) : (i64) -> !ptr
  %layout_place = llvm.getelementptr %block[1] : (!ptr) -> !ptr, i64
  %tag_place = llvm.getelementptr %block[2] : (!ptr) -> !ptr, i64
  %length_place = llvm.getelementptr %block[3] : (!ptr) -> !ptr, i64
  llvm.store %one, %block : i64, !ptr
  llvm.store %layout_word, %layout_place : i64, !ptr
  llvm.store %tag_word, %tag_place : i64, !ptr
  llvm.store %length_word, %length_place : i64, !ptr
  %object = llvm.getelementptr %block[4] : (!ptr) -> !ptr, i64
  func.return %object : !ptr
}

// Adds to the count of an object that has one, and gives the former count.
func.func private @tanoak.count(%object: !ptr, %change: i64) -> i64 {
  %zero = arith.constant 0 : i64
  %exists = func.call @tanoak.exists(%object) : (!ptr) -> i1
  %former = scf.if %exists -> (i64) {
    %place = llvm.getelementptr %object[-4] : (!ptr) -> !ptr, i64
    %count = llvm.load %place : !ptr -> i64
    %is_counted = arith.cmpi sgt, %count, %zero : i64
    scf.if %is_counted {
      %changed = arith.addi %count, %change : i64
      llvm.store %changed, %place : i64, !ptr
    }
    scf.yield %count : i64
  } else {
    scf.yield %zero : i64
  }
  func.return %former : i64
}

func.func private @tanoak.retain(%object: !ptr) {
  %one = arith.constant 1 : i64
  %former = func.call @tanoak.count(%object, %one) : (!ptr, i64) -> i64
  func.return
}

// Counts one reference less. After the last, the object joins the dead, linked by its count's word.
func.func private @tanoak.drop(%object: !ptr, %dead: !ptr) -> !ptr {
  %one = arith.constant 1 : i64
  %less = arith.constant -1 : i64
  %former = func.call @tanoak.count(%object, %less) : (!ptr, i64) -> i64
  %dies = arith.cmpi eq, %former, %one : i64
  scf.if %dies {
    %link = llvm.getelementptr %object[-4] : (!ptr) -> !ptr, i64
    llvm.store %dead, %link : !ptr, !ptr
  }
  %list = arith.select %dies, %object, %dead : !ptr
  func.return %list : !ptr
}

// Callers release the pointers that a function returns.
func.func @tanoak.release(%object: !ptr) {
  %null = llvm.mlir.zero : !ptr
  %first = func.call @tanoak.drop(%object, %null) : (!ptr, !ptr) -> !ptr
  %none = scf.while (%list = %first) : (!ptr) -> !ptr {
    %remains = func.call @tanoak.exists(%list) : (!ptr) -> i1
    scf.condition(%remains) %list : !ptr
  } do {
  ^bb0(%dead: !ptr):
    %block = llvm.getelementptr %dead[-4] : (!ptr) -> !ptr, i64
    %rest = llvm.load %block : !ptr -> !ptr
    %next = func.call @tanoak.drop_slots(%dead, %rest) : (!ptr, !ptr) -> !ptr
    %is_tape = func.call @tanoak.is_tape(%dead) : (!ptr) -> i1
    scf.if %is_tape {
      %buffer = llvm.load %dead : !ptr -> !ptr
      func.call @free(%buffer) : (!ptr) -> ()
    }
    func.call @free(%block) : (!ptr) -> ()
    scf.yield %next : !ptr
  }
  func.return
}

// A copy of one object, whose pointers are not counted yet.
func.func private @tanoak.duplicate(%source: !ptr) -> !ptr {
  %layout = func.call @tanoak.layout(%source) : (!ptr) -> index
  %tag = func.call @tanoak.tag(%source) : (!ptr) -> index
  %length = func.call @tanoak.length(%source) : (!ptr) -> index
  %copy = func.call @tanoak.new(%layout, %tag, %length) : (index, index, index) -> !ptr
  %stride = func.call @tanoak.stride(%layout) : (index) -> i64
  %length_word = arith.index_cast %length : index to i64
  %size = arith.muli %length_word, %stride : i64
  %elements = func.call @tanoak.elements(%source) : (!ptr) -> !ptr
  %same = func.call @memcpy(%copy, %elements, %size) : (!ptr, !ptr, i64) -> !ptr
  func.return %copy : !ptr
}

// Exchanges a reference to an array for the only one to the same elements.
func.func private @tanoak.thaw(%array: !ptr) -> (!ptr, i1) {
  %one = arith.constant 1 : i64
  %place = llvm.getelementptr %array[-4] : (!ptr) -> !ptr, i64
  %count = llvm.load %place : !ptr -> i64
  %is_unique = arith.cmpi eq, %count, %one : i64
  %writable = scf.if %is_unique -> (!ptr) {
    scf.yield %array : !ptr
  } else {
    %copy = func.call @tanoak.duplicate(%array) : (!ptr) -> !ptr
    func.call @tanoak.retain_slots(%copy) : (!ptr) -> ()
    func.call @tanoak.release(%array) : (!ptr) -> ()
    scf.yield %copy : !ptr
  }
  func.return %writable, %is_unique : !ptr, i1
}

// Borrowed arrays

func.func private @tanoak.borrow(%layout: index, %elements: !ptr, %length: index, %allocation: !ptr) -> !ptr {
  %size = arith.constant 48 : i64
  %one = arith.constant 1 : i64
  %borrowed = arith.constant -1 : i64
  %layout_word = arith.index_cast %layout : index to i64
  %length_word = arith.index_cast %length : index to i64
  %block = func.call @tanoak.zeroed(%size) : (i64) -> !ptr
  %layout_place = llvm.getelementptr %block[1] : (!ptr) -> !ptr, i64
  %tag_place = llvm.getelementptr %block[2] : (!ptr) -> !ptr, i64
  %length_place = llvm.getelementptr %block[3] : (!ptr) -> !ptr, i64
  %array = llvm.getelementptr %block[4] : (!ptr) -> !ptr, i64
  %allocation_place = llvm.getelementptr %block[5] : (!ptr) -> !ptr, i64
  llvm.store %one, %block : i64, !ptr
  llvm.store %layout_word, %layout_place : i64, !ptr
  llvm.store %borrowed, %tag_place : i64, !ptr
  llvm.store %length_word, %length_place : i64, !ptr
  llvm.store %elements, %array : !ptr, !ptr
  llvm.store %allocation, %allocation_place : !ptr, !ptr
  func.return %array : !ptr
}

func.func private @tanoak.is_borrowed(%object: !ptr) -> i1 {
  %zero = arith.constant 0 : i64
  %exists = func.call @tanoak.exists(%object) : (!ptr) -> i1
  %is_borrowed = scf.if %exists -> (i1) {
    %place = llvm.getelementptr %object[-2] : (!ptr) -> !ptr, i64
    %tag = llvm.load %place : !ptr -> i64
    %is_negative = arith.cmpi slt, %tag, %zero : i64
    scf.yield %is_negative : i1
  } else {
    scf.yield %exists : i1
  }
  func.return %is_borrowed : i1
}

// The address of the first element of any object.
func.func private @tanoak.elements(%object: !ptr) -> !ptr {
  %is_borrowed = func.call @tanoak.is_borrowed(%object) : (!ptr) -> i1
  %elements = scf.if %is_borrowed -> (!ptr) {
    %theirs = llvm.load %object : !ptr -> !ptr
    scf.yield %theirs : !ptr
  } else {
    scf.yield %object : !ptr
  }
  func.return %elements : !ptr
}

// The address of a borrowed array's first element, the one after its last, and an element's size.
func.func private @tanoak.span(%array: !ptr) -> (i64, i64, i64) {
  %elements = llvm.load %array : !ptr -> !ptr
  %start = llvm.ptrtoint %elements : !ptr to i64
  %layout = func.call @tanoak.layout(%array) : (!ptr) -> index
  %length = func.call @tanoak.length(%array) : (!ptr) -> index
  %stride = func.call @tanoak.stride(%layout) : (index) -> i64
  %length_word = arith.index_cast %length : index to i64
  %size = arith.muli %length_word, %stride : i64
  %end = arith.addi %start, %size : i64
  func.return %start, %end, %stride : i64, i64, i64
}

// Which element of a borrowed array lies at an address.
func.func private @tanoak.position(%array: !ptr, %element: !ptr) -> index {
  %zero = arith.constant 0 : i64
  %start, %end, %stride = func.call @tanoak.span(%array) : (!ptr) -> (i64, i64, i64)
  %address = llvm.ptrtoint %element : !ptr to i64
  %distance = arith.subi %address, %start : i64
  %excess = arith.remsi %distance, %stride : i64
  %is_whole = arith.cmpi eq, %excess, %zero : i64
  cf.assert %is_whole, "two memref arguments overlap by a part of an element"
  %word = arith.divsi %distance, %stride : i64
  %position = arith.index_cast %word : i64 to index
  func.return %position : index
}

// If two borrowed arrays overlap, the second grows to cover both, and takes the place of the first.
func.func private @tanoak.join(%first: !ptr, %second: !ptr) -> !ptr {
  %first_start, %first_end, %stride = func.call @tanoak.span(%first) : (!ptr) -> (i64, i64, i64)
  %second_start, %second_end, %other_stride = func.call @tanoak.span(%second) : (!ptr) -> (i64, i64, i64)
  %later_start = arith.maxui %first_start, %second_start : i64
  %earlier_end = arith.minui %first_end, %second_end : i64
  %overlap = arith.cmpi ult, %later_start, %earlier_end : i64
  scf.if %overlap {
    %first_layout = func.call @tanoak.layout(%first) : (!ptr) -> index
    %second_layout = func.call @tanoak.layout(%second) : (!ptr) -> index
    %alike = arith.cmpi eq, %first_layout, %second_layout : index
    cf.assert %alike, "two memref arguments overlap, and their elements differ in type"
    %is_lower = arith.cmpi ult, %first_start, %second_start : i64
    %lower = arith.select %is_lower, %first, %second : !ptr
    %elements = llvm.load %lower : !ptr -> !ptr
    %start = llvm.ptrtoint %elements : !ptr to i64
    %end = arith.maxui %first_end, %second_end : i64
    %size = arith.subi %end, %start : i64
    %length = arith.divui %size, %stride : i64
    %length_place = llvm.getelementptr %second[-1] : (!ptr) -> !ptr, i64
    llvm.store %elements, %second : !ptr, !ptr
    llvm.store %length, %length_place : i64, !ptr
    func.call @tanoak.retain(%second) : (!ptr) -> ()
    func.call @tanoak.release(%first) : (!ptr) -> ()
  }
  %joined = arith.select %overlap, %second, %first : !ptr
  func.return %joined : !ptr
}

// Leaves a table of borrowed arrays in which any two are the same or apart.
func.func private @tanoak.join_all(%table: !ptr, %count: index) {
  %zero = arith.constant 0 : i64
  %one = arith.constant 1 : i64
  %rows = arith.index_cast %count : index to i64
  scf.for %row = %one to %rows step %one : i64 {
    %place = llvm.getelementptr %table[%row] : (!ptr, i64) -> !ptr, !ptr
    %array = llvm.load %place : !ptr -> !ptr
    scf.for %earlier_row = %zero to %row step %one : i64 {
      %earlier_place = llvm.getelementptr %table[%earlier_row] : (!ptr, i64) -> !ptr, !ptr
      %earlier = llvm.load %earlier_place : !ptr -> !ptr
      %joined = func.call @tanoak.join(%earlier, %array) : (!ptr, !ptr) -> !ptr
      llvm.store %joined, %earlier_place : !ptr, !ptr
    }
  }
  func.return
}

// Exchanges a reference to an array for the address that frees its elements.
func.func private @tanoak.hand_over(%array: !ptr) -> !ptr {
  %is_borrowed = func.call @tanoak.is_borrowed(%array) : (!ptr) -> i1
  %allocation = scf.if %is_borrowed -> (!ptr) {
    %place = llvm.getelementptr %array[1] : (!ptr) -> !ptr, i64
    %theirs = llvm.load %place : !ptr -> !ptr
    func.call @tanoak.release(%array) : (!ptr) -> ()
    scf.yield %theirs : !ptr
  } else {
    %block = llvm.getelementptr %array[-4] : (!ptr) -> !ptr, i64
    scf.yield %block : !ptr
  }
  func.return %allocation : !ptr
}

// Tapes

func.func private @tanoak.new_tape() -> !ptr {
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  %tape = func.call @tanoak.new(%zero, %zero, %one) : (index, index, index) -> !ptr
  func.return %tape : !ptr
}

func.func private @tanoak.is_tape(%object: !ptr) -> i1 {
  %zero = arith.constant 0 : index
  %layout = func.call @tanoak.layout(%object) : (!ptr) -> index
  %is_tape = arith.cmpi eq, %layout, %zero : index
  func.return %is_tape : i1
}

// Adds bytes to a tape, and gives their address.
func.func private @tanoak.push(%tape: !ptr, %size: i64) -> !ptr {
  %used_place = llvm.getelementptr %tape[0, 1] : (!ptr) -> !ptr, !tape
  %capacity_place = llvm.getelementptr %tape[0, 2] : (!ptr) -> !ptr, !tape
  %used = llvm.load %used_place : !ptr -> i64
  %capacity = llvm.load %capacity_place : !ptr -> i64
  %needed = arith.addi %used, %size : i64
  %is_full = arith.cmpi sgt, %needed, %capacity : i64
  scf.if %is_full {
    %doubled = arith.addi %needed, %needed : i64
    %old = llvm.load %tape : !ptr -> !ptr
    %new = func.call @realloc(%old, %doubled) : (!ptr, i64) -> !ptr
    %exists = func.call @tanoak.exists(%new) : (!ptr) -> i1
    cf.assert %exists, "out of memory"
    llvm.store %new, %tape : !ptr, !ptr
    llvm.store %doubled, %capacity_place : i64, !ptr
  }
  llvm.store %needed, %used_place : i64, !ptr
  %buffer = llvm.load %tape : !ptr -> !ptr
  %top = llvm.getelementptr %buffer[%used] : (!ptr, i64) -> !ptr, i8
  func.return %top : !ptr
}

// Takes bytes off a tape, and gives their address.
func.func private @tanoak.pop(%tape: !ptr, %size: i64) -> !ptr {
  %used_place = llvm.getelementptr %tape[0, 1] : (!ptr) -> !ptr, !tape
  %used = llvm.load %used_place : !ptr -> i64
  %left = arith.subi %used, %size : i64
  llvm.store %left, %used_place : i64, !ptr
  %buffer = llvm.load %tape : !ptr -> !ptr
  %top = llvm.getelementptr %buffer[%left] : (!ptr, i64) -> !ptr, i8
  func.return %top : !ptr
}

// Walks keep their pending pairs of pointers on a tape, so depth costs no stack.

func.func private @tanoak.queue(%work: !ptr, %first: !ptr, %second: !ptr) {
  %size = arith.constant 16 : i64
  %pair = func.call @tanoak.push(%work, %size) : (!ptr, i64) -> !ptr
  %second_place = llvm.getelementptr %pair[0, 1] : (!ptr) -> !ptr, !pair
  llvm.store %first, %pair : !ptr, !ptr
  llvm.store %second, %second_place : !ptr, !ptr
  func.return
}

func.func private @tanoak.has_pairs(%work: !ptr) -> i1 {
  %zero = arith.constant 0 : i64
  %used_place = llvm.getelementptr %work[0, 1] : (!ptr) -> !ptr, !tape
  %used = llvm.load %used_place : !ptr -> i64
  %has_pairs = arith.cmpi sgt, %used, %zero : i64
  func.return %has_pairs : i1
}

func.func private @tanoak.next_pair(%work: !ptr) -> (!ptr, !ptr) {
  %size = arith.constant 16 : i64
  %pair = func.call @tanoak.pop(%work, %size) : (!ptr, i64) -> !ptr
  %second_place = llvm.getelementptr %pair[0, 1] : (!ptr) -> !ptr, !pair
  %first = llvm.load %pair : !ptr -> !ptr
  %second = llvm.load %second_place : !ptr -> !ptr
  func.return %first, %second : !ptr, !ptr
}

// A walk that must meet a pair only once has a memo: a binary trie over the bits of a hash. The
// memo is itself an entry, from which all the others are chained.

func.func private @tanoak.new_memo() -> !ptr {
  %size = arith.constant 48 : i64
  %memo = func.call @tanoak.zeroed(%size) : (i64) -> !ptr
  func.return %memo : !ptr
}

func.func private @tanoak.free_memo(%memo: !ptr) {
  %none = scf.while (%entry = %memo) : (!ptr) -> !ptr {
    %remains = func.call @tanoak.exists(%entry) : (!ptr) -> i1
    scf.condition(%remains) %entry : !ptr
  } do {
  ^bb0(%entry: !ptr):
    %link = llvm.getelementptr %entry[0, 4] : (!ptr) -> !ptr, !entry
    %older = llvm.load %link : !ptr -> !ptr
    func.call @free(%entry) : (!ptr) -> ()
    scf.yield %older : !ptr
  }
  func.return
}

// Where a pair's value lies, which starts as null. With a null memo, that is always `scratch`.
func.func private @tanoak.recall(%memo: !ptr, %first: !ptr, %second: !ptr, %scratch: !ptr) -> !ptr {
  %null = llvm.mlir.zero : !ptr
  %one = arith.constant 1 : i64
  %top_bit = arith.constant 63 : i64
  %mixer = arith.constant 0x1E3779B97F4A7C15 : i64
  %has_memo = func.call @tanoak.exists(%memo) : (!ptr) -> i1
  cf.cond_br %has_memo, ^hash, ^forget
^forget:
  llvm.store %null, %scratch : !ptr, !ptr
  func.return %scratch : !ptr
^hash:
  %first_word = llvm.ptrtoint %first : !ptr to i64
  %second_word = llvm.ptrtoint %second : !ptr to i64
  %mixed = arith.muli %first_word, %mixer : i64
  %both = arith.addi %mixed, %second_word : i64
  %hash = arith.muli %both, %mixer : i64
  cf.br ^descend(%memo, %hash : !ptr, i64)
^descend(%parent: !ptr, %bits: i64):
  %side = arith.shrui %bits, %top_bit : i64
  %link = llvm.getelementptr %parent[%side] : (!ptr, i64) -> !ptr, !ptr
  %entry = llvm.load %link : !ptr -> !ptr
  %exists = func.call @tanoak.exists(%entry) : (!ptr) -> i1
  cf.cond_br %exists, ^compare, ^add
^compare:
  %first_place = llvm.getelementptr %entry[0, 1] : (!ptr) -> !ptr, !entry
  %second_place = llvm.getelementptr %entry[0, 2] : (!ptr) -> !ptr, !entry
  %its_first = llvm.load %first_place : !ptr -> i64
  %its_second = llvm.load %second_place : !ptr -> i64
  %same_first = arith.cmpi eq, %first_word, %its_first : i64
  %same_second = arith.cmpi eq, %second_word, %its_second : i64
  %same = arith.andi %same_first, %same_second : i1
  %rest = arith.shli %bits, %one : i64
  cf.cond_br %same, ^found(%entry : !ptr), ^descend(%entry, %rest : !ptr, i64)
^add:
  %new = func.call @tanoak.new_memo() : () -> !ptr
  %new_first = llvm.getelementptr %new[0, 1] : (!ptr) -> !ptr, !entry
  %new_second = llvm.getelementptr %new[0, 2] : (!ptr) -> !ptr, !entry
  %new_older = llvm.getelementptr %new[0, 4] : (!ptr) -> !ptr, !entry
  %latest_place = llvm.getelementptr %memo[0, 4] : (!ptr) -> !ptr, !entry
  %latest = llvm.load %latest_place : !ptr -> !ptr
  llvm.store %first_word, %new_first : i64, !ptr
  llvm.store %second_word, %new_second : i64, !ptr
  llvm.store %latest, %new_older : !ptr, !ptr
  llvm.store %new, %latest_place : !ptr, !ptr
  llvm.store %new, %link : !ptr, !ptr
  cf.br ^found(%new : !ptr)
^found(%holder: !ptr):
  %value_place = llvm.getelementptr %holder[0, 3] : (!ptr) -> !ptr, !entry
  func.return %value_place : !ptr
}

// One object's copy or zero twin. Each pair queued is a place in it, and the source of that place.
func.func private @tanoak.copy_one(%source: !ptr, %as_twin: i1, %in_lanes: i1, %work: !ptr) -> !ptr {
  %is_tape = func.call @tanoak.is_tape(%source) : (!ptr) -> i1
  cf.cond_br %is_tape, ^share, ^choose
^share:
  func.call @tanoak.retain(%source) : (!ptr) -> ()
  func.return %source : !ptr
^choose:
  cf.cond_br %as_twin, ^twin, ^copy
^twin:
  %layout = func.call @tanoak.layout(%source) : (!ptr) -> index
  %twin_layout = func.call @tanoak.twin_layout(%layout, %in_lanes) : (index, i1) -> index
  %tag = func.call @tanoak.tag(%source) : (!ptr) -> index
  %length = func.call @tanoak.length(%source) : (!ptr) -> index
  %twin = func.call @tanoak.new(%twin_layout, %tag, %length) : (index, index, index) -> !ptr
  scf.if %in_lanes {
    func.call @tanoak.twin_slots_in_lanes(%source, %twin, %work) : (!ptr, !ptr, !ptr) -> ()
  } else {
    func.call @tanoak.twin_slots(%source, %twin, %work) : (!ptr, !ptr, !ptr) -> ()
  }
  func.return %twin : !ptr
^copy:
  %copy = func.call @tanoak.duplicate(%source) : (!ptr) -> !ptr
  func.call @tanoak.queue_slots(%copy, %work) : (!ptr, !ptr) -> ()
  func.return %copy : !ptr
}

// Copies all that `root` leads to, or makes its twins, with zero at every float.
func.func private @tanoak.copy(%root: !ptr, %as_twin: i1, %in_lanes: i1, %memo: !ptr) -> !ptr {
  %one = arith.constant 1 : i64
  %null = llvm.mlir.zero : !ptr
  %result_place = llvm.alloca %one x !ptr : (i64) -> !ptr
  %scratch = llvm.alloca %one x !ptr : (i64) -> !ptr
  llvm.store %null, %result_place : !ptr, !ptr
  %work = func.call @tanoak.new_tape() : () -> !ptr
  func.call @tanoak.queue(%work, %result_place, %root) : (!ptr, !ptr, !ptr) -> ()
  scf.while : () -> () {
    %remains = func.call @tanoak.has_pairs(%work) : (!ptr) -> i1
    scf.condition(%remains)
  } do {
    %place, %source = func.call @tanoak.next_pair(%work) : (!ptr) -> (!ptr, !ptr)
    %exists = func.call @tanoak.exists(%source) : (!ptr) -> i1
    scf.if %exists {
      %known = func.call @tanoak.recall(%memo, %source, %null, %scratch) : (!ptr, !ptr, !ptr, !ptr) -> !ptr
      %earlier = llvm.load %known : !ptr -> !ptr
      %is_met = func.call @tanoak.exists(%earlier) : (!ptr) -> i1
      %copy = scf.if %is_met -> (!ptr) {
        func.call @tanoak.retain(%earlier) : (!ptr) -> ()
        scf.yield %earlier : !ptr
      } else {
        %made = func.call @tanoak.copy_one(%source, %as_twin, %in_lanes, %work) : (!ptr, i1, i1, !ptr) -> !ptr
        scf.yield %made : !ptr
      }
      llvm.store %copy, %known : !ptr, !ptr
      llvm.store %copy, %place : !ptr, !ptr
    }
    scf.yield
  }
  func.call @tanoak.release(%work) : (!ptr) -> ()
  %result = llvm.load %result_place : !ptr -> !ptr
  func.return %result : !ptr
}

// Adds one object's floats onto another's, and says whether their shapes agree.
func.func private @tanoak.add_one(%target: !ptr, %source: !ptr, %work: !ptr) -> i1 {
  %target_tag = func.call @tanoak.tag(%target) : (!ptr) -> index
  %source_tag = func.call @tanoak.tag(%source) : (!ptr) -> index
  %target_length = func.call @tanoak.length(%target) : (!ptr) -> index
  %source_length = func.call @tanoak.length(%source) : (!ptr) -> index
  %same_tag = arith.cmpi eq, %target_tag, %source_tag : index
  %same_length = arith.cmpi eq, %target_length, %source_length : index
  %alike = arith.andi %same_tag, %same_length : i1
  %agree = scf.if %alike -> (i1) {
    %terms = func.call @tanoak.elements(%source) : (!ptr) -> !ptr
    %slots_agree = func.call @tanoak.add_slots(%target, %terms, %work, %alike) : (!ptr, !ptr, !ptr, i1) -> i1
    scf.yield %slots_agree : i1
  } else {
    scf.yield %alike : i1
  }
  func.return %agree : i1
}

// The same for all that they lead to. It stops at the first difference.
func.func private @tanoak.accumulate(%sums: !ptr, %terms: !ptr, %memo: !ptr) -> i1 {
  %true = arith.constant true
  %one = arith.constant 1 : i64
  %scratch = llvm.alloca %one x !ptr : (i64) -> !ptr
  %work = func.call @tanoak.new_tape() : () -> !ptr
  func.call @tanoak.queue(%work, %sums, %terms) : (!ptr, !ptr, !ptr) -> ()
  %all_agree = scf.while (%so_far = %true) : (i1) -> i1 {
    %remains = func.call @tanoak.has_pairs(%work) : (!ptr) -> i1
    %goes_on = arith.andi %remains, %so_far : i1
    scf.condition(%goes_on) %so_far : i1
  } do {
  ^bb0(%so_far: i1):
    %target, %source = func.call @tanoak.next_pair(%work) : (!ptr) -> (!ptr, !ptr)
    %has_target = func.call @tanoak.exists(%target) : (!ptr) -> i1
    %has_source = func.call @tanoak.exists(%source) : (!ptr) -> i1
    %known = func.call @tanoak.recall(%memo, %target, %source, %scratch) : (!ptr, !ptr, !ptr, !ptr) -> !ptr
    %earlier = llvm.load %known : !ptr -> !ptr
    llvm.store %target, %known : !ptr, !ptr
    %is_met = func.call @tanoak.exists(%earlier) : (!ptr) -> i1
    %is_new = arith.xori %is_met, %true : i1
    %has_both = arith.andi %has_target, %has_source : i1
    %adds = arith.andi %is_new, %has_both : i1
    %agree = scf.if %adds -> (i1) {
      %added = func.call @tanoak.add_one(%target, %source, %work) : (!ptr, !ptr, !ptr) -> i1
      scf.yield %added : i1
    } else {
      %both_or_neither = arith.cmpi eq, %has_target, %has_source : i1
      scf.yield %both_or_neither : i1
    }
    scf.yield %agree : i1
  }
  func.call @tanoak.release(%work) : (!ptr) -> ()
  func.return %all_agree : i1
}
