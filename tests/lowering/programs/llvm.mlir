// What a C compiler might write: structs, stack slots, the heap, globals and branches.

!Body = !llvm.struct<"Body", (i32, array<2 x f32>, f64)>

llvm.mlir.global internal constant @table(dense<[0.5, -1.5, 2.0]> : tensor<3xf32>) : !llvm.array<3 x f32>
llvm.mlir.global internal @total(1.0 : f32) : f32

llvm.func @malloc(i64) -> !llvm.ptr
llvm.func @free(!llvm.ptr)
llvm.func @tanhf(f32) -> f32
llvm.func @printf(!llvm.ptr, ...) -> i32

llvm.func internal @add_squares(%p: !llvm.ptr {llvm.noalias}, %n: i64) attributes {
  memory_effects = #llvm.memory_effects<other = readwrite, argMem = read, inaccessibleMem = none, errnoMem = none, targetMem0 = none, targetMem1 = none>
} {
  %zero = llvm.mlir.constant(0 : i64) : i64
  %one = llvm.mlir.constant(1 : index) : i64
  %total = llvm.mlir.addressof @total : !llvm.ptr
  llvm.br ^test(%p, %zero : !llvm.ptr, i64)
^test(%at: !llvm.ptr, %i: i64):
  %goes_on = llvm.icmp "slt" %i, %n : i64
  llvm.cond_br %goes_on, ^body, ^done
^body:
  %x = llvm.load %at {alignment = 4 : i64} : !llvm.ptr -> f32
  %old = llvm.load %total : !llvm.ptr -> f32
  %new = llvm.intr.fmuladd(%x, %x, %old) : (f32, f32, f32) -> f32
  llvm.store %new, %total : f32, !llvm.ptr
  %next = llvm.getelementptr inbounds|nuw %at[4] : (!llvm.ptr) -> !llvm.ptr, i8
  %j = llvm.add %i, %one overflow<nsw> : i64
  llvm.br ^test(%next, %j : !llvm.ptr, i64)
^done:
  llvm.return
}

llvm.func internal @through_a_struct(%x: f32) -> f32 {
  %one = llvm.mlir.constant(1 : i32) : i32
  %slot = llvm.alloca %one x !Body : (i32) -> !llvm.ptr
  llvm.intr.lifetime.start %slot : !llvm.ptr
  %empty = llvm.mlir.zero : !Body
  %tagged = llvm.insertvalue %one, %empty[0] : !Body
  %body = llvm.insertvalue %x, %tagged[1, 1] : !Body
  llvm.store %body, %slot : !Body, !llvm.ptr
  %tag = llvm.load %slot : !llvm.ptr -> i32
  %second = llvm.getelementptr %slot[0, 1, %tag] : (!llvm.ptr, i32) -> !llvm.ptr, !Body
  %same = llvm.load %second : !llvm.ptr -> f32
  %wide = llvm.fpext %same : f32 to f64
  %cube = llvm.intr.powi(%wide, %one) : (f64, i32) -> f64
  %mass = llvm.getelementptr %slot[16] : (!llvm.ptr) -> !llvm.ptr, i8
  llvm.store %cube, %mass : f64, !llvm.ptr
  %whole = llvm.load %slot : !llvm.ptr -> !Body
  %read = llvm.extractvalue %whole[2] : !Body
  %narrow = llvm.fptrunc %read : f64 to f32
  llvm.switch %tag : i32, ^never [1: ^done(%narrow : f32), 2: ^done(%x : f32)]
^never:
  llvm.unreachable
^done(%r: f32):
  %y = llvm.call @tanhf(%r) : (f32) -> f32
  llvm.return %y : f32
}

func.func @f(%x: f32) -> f32 {
  %one = llvm.mlir.constant(1 : i64) : i64
  %four = llvm.mlir.constant(4 : i64) : i64
  %twelve = llvm.mlir.constant(12 : i64) : i64
  %sixteen = llvm.mlir.constant(16 : i64) : i64
  %nought = llvm.mlir.constant(0 : i8) : i8
  %heap = llvm.call @malloc(%sixteen) : (i64) -> !llvm.ptr
  %table = llvm.mlir.addressof @table : !llvm.ptr
  %end = llvm.getelementptr %heap[%four] : (!llvm.ptr, i64) -> !llvm.ptr, f32
  %rest = llvm.getelementptr %end[-3] : (!llvm.ptr) -> !llvm.ptr, f32
  "llvm.intr.memcpy"(%rest, %table, %twelve) <{isVolatile = false}> : (!llvm.ptr, !llvm.ptr, i64) -> ()
  "llvm.intr.memset"(%rest, %nought, %four) <{isVolatile = false}> : (!llvm.ptr, i8, i64) -> ()
  %handle = llvm.alloca %one x !llvm.ptr : (i64) -> !llvm.ptr
  llvm.store %heap, %handle : !llvm.ptr, !llvm.ptr
  %alias = llvm.load %handle : !llvm.ptr -> !llvm.ptr
  %y = llvm.call @through_a_struct(%x) : (f32) -> f32
  llvm.store %y, %alias : f32, !llvm.ptr
  llvm.call @add_squares(%heap, %four) : (!llvm.ptr, i64) -> ()
  llvm.call @free(%heap) : (!llvm.ptr) -> ()
  %total = llvm.mlir.addressof @total : !llvm.ptr
  %sum = llvm.load %total : !llvm.ptr -> f32
  %r = llvm.fmul %sum, %x {fastmathFlags = #llvm.fastmath<contract>} : f32
  return %r : f32
}
