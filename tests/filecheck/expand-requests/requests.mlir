// RUN: tanoak-opt %s -p derive-types,expand-requests | filecheck %s
// A second run changes nothing.
// RUN: tanoak-opt %s -p derive-types,expand-requests | tanoak-opt -p type-check,derive-types,expand-requests | filecheck %s

!Point = !agg.struct<@Point>
!DPoint = !ad.tangent<!Point>
agg.struct @Point { x: f64, y: f64 }

func.func private @norm(!Point) -> f64
func.func private @turn(!Point) -> !Point
func.func private @map(tensor<?xf64>) -> tensor<?xf64>
func.func private @total(memref<?xf64>) -> f64

// The gradient of a float is one sweep and nothing else.
// CHECK-LABEL: func.func @gradient(
// CHECK-NEXT: %[[ONE:.*]] = arith.constant 1.0
// CHECK-NEXT: %{{.*}}, %d = ad.vjp @norm(%p) wrt [0] seed(%[[ONE]]) {ad.expanded}
// CHECK-NEXT: func.return %d
func.func @gradient(%p: !Point) -> !DPoint {
  %d = ad.gradient @norm(%p) wrt [0] : (!Point) -> !DPoint
  func.return %d : !DPoint
}

// A path becomes a parameter of a wrapper.
// CHECK-LABEL: func.func @path(
// CHECK-NEXT: %y = agg.get %p["y"]
// CHECK-NEXT: arith.constant 1.0
// CHECK-NEXT: ad.jvp @norm.wrt(%p, %y) wrt [1]
// CHECK-NEXT: func.return
func.func @path(%p: !Point) -> f64 {
  %d = ad.differentiate @norm(%p) wrt ["0.y"] : (!Point) -> f64
  func.return %d : f64
}

// Small records need no loop and no matrix.
// CHECK-LABEL: func.func @unrolled(
// CHECK-NOT: {{memref.alloc|scf.for}}
// CHECK-COUNT-2: ad.jvp @turn(%p) wrt [0]
// CHECK-NOT: {{memref.alloc|scf.for}}
// CHECK: func.return
func.func @unrolled(%p: !Point) -> !ad.derivative<!Point, !Point> {
  %d = ad.differentiate @turn(%p) wrt [0] : (!Point) -> !ad.derivative<!Point, !Point>
  func.return %d : !ad.derivative<!Point, !Point>
}

// CHECK-LABEL: func.func @rows(
// CHECK: func.call @map(%v)
// CHECK: memref.alloc
// CHECK: scf.for
// CHECK: func.call @"unit.tensor<?xf64>"
// CHECK-NEXT: ad.vjp @map(%v) wrt [0]
// CHECK: func.call @"ravel.tensor<?xf64>"
// CHECK-NEXT: } {core.seeds}
// CHECK: %[[ENTRIES:.*]] = bufferization.to_tensor %{{.*}} {ad.matrix}
// CHECK: %d = tensor.reshape %[[ENTRIES]]
func.func @rows(%v: tensor<?xf64>) -> tensor<?x?xf64> {
  %d = ad.gradient @map(%v) wrt [0] : (tensor<?xf64>) -> tensor<?x?xf64>
  func.return %d : tensor<?x?xf64>
}

// Memory is borrowed unless the function writes it. If it does, a plain call comes first.
// CHECK-LABEL: func.func @memory(
// CHECK-NEXT: %[[WRITTEN:.*]] = core.writes @total(%m)
// CHECK-NEXT: scf.if %[[WRITTEN]]
// CHECK-NEXT: bufferization.to_tensor %m :
// CHECK: bufferization.to_tensor %m {ad.borrowed}
// CHECK: core.clone(%m)
// CHECK: scf.if %[[WRITTEN]]
// CHECK-NEXT: func.call @total(%m)
// CHECK: ad.vjp @total.wrt(%{{.*}}, %{{.*}}) wrt [1]
func.func @memory(%m: memref<?xf64>) -> tensor<?xf64> {
  %d = ad.gradient @total(%m) wrt [0] : (memref<?xf64>) -> tensor<?xf64>
  func.return %d : tensor<?xf64>
}

// The missing half of a rule is the transpose of the other.
// CHECK: ad.rule @floor { jvp = @floor.jvp, vjp = @floor.vjp.zeros } attributes {ad.expanded}
ad.rule @floor { vjp = @floor_vjp }
func.func private @floor(f64) -> f64
func.func private @floor_vjp(f64, f64) -> f64

// CHECK-LABEL: func.func private @norm.wrt(
// CHECK: %[[MOVED:.*]] = agg.with %{{.*}}["y"] = %floats
// CHECK-NEXT: func.call @norm(%[[MOVED]])

// CHECK-LABEL: func.func private @floor.jvp(
// CHECK-NEXT: func.call @floor(
// CHECK-NEXT: arith.constant 0.0
// CHECK-NEXT: ad.vjp @floor_vjp({{.*}}) wrt [1]
