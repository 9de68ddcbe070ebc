!Point = !agg.struct<@Point>
!Padded = !agg.struct<@Padded>
!Rose = !agg.struct<@Rose>
!Shape = !adt.data<@Shape>
!Dag = !adt.data<@Dag>
!Odd = !agg.struct<@"*/ #error \22 ??/\0A\\">
!Strided = memref<?xf64, strided<[?], offset: ?>>

agg.struct @Point { x: f32, y: f64 }
agg.struct @Padded { inner: tuple<f64, i8>, flag: i1 }
agg.struct @Rose { label: f64, children: tensor<?x!Rose> }
agg.struct @Empty {}
adt.data @Shape { Dot, Circle(centre: !Point, radius: f64), Named(!agg.string, tensor<2xf64>) }
adt.data @Dag { Leaf(tensor<?xf64>), Fork(!Dag, !Dag) }

agg.struct @"*/ #error \22 ??/\0A\\" { int: i32, int_: i32, "a b": i32, "a-b": i32, class: i32, NULL: i32, "ü": i32, errno: i32, int32_t: i32, tk_Point: !Point }
adt.data @"a.b" { tag, release(f64), EOF(value: i8, packer: !adt.data<@"a.b">) }
adt.data @a_b { as(double: f64), void }

func.func @"while"(%context: !Odd, %int: i32, %result: i32, %tk_Point: !agg.struct<@Empty>) -> i32 {
  %a = agg.get %context["a-b"] : !Odd -> i32
  %b = arith.addi %a, %int : i32
  %r = arith.muli %b, %result : i32
  %positive = arith.cmpi sgt, %r, %int : i32
  cf.assert %positive, "100%d {} \22%s"
  func.return %r : i32
}

func.func @flip(%all: tensor<?x!Padded>) -> (tensor<?x!Padded>, !Padded) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %second = tensor.extract %all[%c1] : tensor<?x!Padded>
  %r = tensor.insert %second into %all[%c0] : tensor<?x!Padded>
  func.return %r, %second : tensor<?x!Padded>, !Padded
}

func.func @height(%path: tensor<?x!Point>, %i: index) -> f64 {
  %p = tensor.extract %path[%i] : tensor<?x!Point>
  %y = agg.get %p["y"] : !Point -> f64
  %r = arith.mulf %y, %y : f64
  func.return %r : f64
}

func.func @product(%rose: !Rose) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %label = agg.get %rose["label"] : !Rose -> f64
  %children = agg.get %rose["children"] : !Rose -> tensor<?x!Rose>
  %n = tensor.dim %children, %c0 : tensor<?x!Rose>
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%so_far = %label) -> (f64) {
    %child = tensor.extract %children[%i] : tensor<?x!Rose>
    %factor = func.call @product(%child) : (!Rose) -> f64
    %next = arith.mulf %so_far, %factor : f64
    scf.yield %next : f64
  }
  func.return %r : f64
}

func.func @same(%shape: !Shape) -> (!Shape, !agg.string) {
  %word = agg.string "größe"
  func.return %shape, %word : !Shape, !agg.string
}

func.func @tower(%leaf: !Dag, %depth: index) -> !Dag {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r = scf.for %i = %c0 to %depth step %c1 iter_args(%t = %leaf) -> (!Dag) {
    %next = adt.make Fork(%t, %t) : (!Dag, !Dag) -> !Dag
    scf.yield %next : !Dag
  }
  func.return %r : !Dag
}

// written[1] = x * x, then read[0].
func.func @relay(%x: f64, %written: memref<?xf64>, %read: !Strided) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %square = arith.mulf %x, %x : f64
  memref.store %square, %written[%c1] : memref<?xf64>
  %r = memref.load %read[%c0] : !Strided
  func.return %r : f64
}

func.func @fresh(%n: index) -> memref<?xf64> {
  %m = memref.alloc(%n) : memref<?xf64>
  func.return %m : memref<?xf64>
}

func.func @wide(%n: i128) -> i128 {
  func.return %n : i128
}
