// RUN: tanoak-opt %s -p lower-to-core | filecheck %s

!V = tensor<?xf64>

func.func private @scale(%n: i64, %v: !V) -> !V attributes {ad.checkpoint} {
  func.return %v : !V
}
// CHECK-LABEL: @scale(%n: i64, %v: !core.ref, %v_size0: index) -> (!core.ref, index)
// CHECK-SAME:    ad.checkpoint

// Sizes take no part in a sweep: a tangent has the primal's.
func.func @sweeps(%n: i64, %v: !V, %d: !V) -> (!V, !V) {
  %y, %dy = ad.jvp @scale(%n, %v) wrt [1] along(%d) {ad.expanded} : (i64, !V, !V) -> (!V, !V)
  %z, %dv = ad.vjp @scale(%n, %v) wrt [1] seed(%d) {ad.expanded} : (i64, !V, !V) -> (!V, !V)
  func.return %dy, %dv : !V, !V
}
// CHECK-LABEL: @sweeps
// CHECK-NEXT:    %y, %y_size0, %dy = core.forward @scale(%n, %v, %v_size0) wrt [1] of [0] given(%d)
// CHECK-NEXT:    %z, %z_size0, %dv = core.reverse @scale(%n, %v, %v_size0) wrt [1] of [0] given(%d)
// CHECK-NEXT:    func.return %dy, %y_size0, %dv, %v_size0

func.func private @scale_jvp(%n: i64, %v: !V, %d: !V) -> (!V, !V) {
  func.return %v, %d : !V, !V
}
func.func private @scale_vjp(%n: i64, %v: !V, %seed: !V) -> !V {
  func.return %seed : !V
}
ad.rule @scale { jvp = @scale_jvp, vjp = @scale_vjp } attributes {ad.expanded}
// CHECK-LABEL: @scale_jvp_on_values(
// CHECK-NEXT:    func.call @scale_jvp(%{{.*}}, %{{.*}}, %[[SIZE:.*]], %{{.*}}, %[[SIZE]])
// CHECK:       core.rule @scale wrt [1] of [0] jvp @scale_jvp_on_values vjp @scale_vjp_on_values

func.func private @fill(%pair: tuple<f64, memref<2xf64>>) {
  func.return
}
func.func @scratch(%pair: tuple<f64, memref<2xf64>>) -> (i1, tuple<f64, memref<2xf64>>) {
  %written = core.writes @fill(%pair) : (tuple<f64, memref<2xf64>>) -> i1
  %copy = core.clone(%pair) : (tuple<f64, memref<2xf64>>) -> tuple<f64, memref<2xf64>>
  func.return %written, %copy : i1, tuple<f64, memref<2xf64>>
}
// CHECK-LABEL: @scratch
// CHECK-NEXT:    %{{.*}}, %written, %{{.*}} = core.writes @fill
// CHECK-NEXT:    %copy_item1 = core.clone(%pair_item1)
// CHECK-NEXT:    func.return %written, %pair_item0, %copy_item1, %pair_item1_offset
