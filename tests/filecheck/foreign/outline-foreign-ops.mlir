// RUN: tanoak-opt %s --load %S/../../authoring/programs/rules.py -p outline-foreign-ops,outline-foreign-ops | filecheck %s

// CHECK-LABEL: func.func @f
// CHECK:         func.call @ruled.sincos(%x,
// CHECK:       func.func private @ruled.sincos(
// CHECK-NEXT:    ruled.sincos({{.*}}) {ad.outlined}
// CHECK:       func.func private @ruled.sincos.jvp(%{{.*}}: f64, %{{.*}}: i64, %{{.*}}: f64) -> (f64, i64, f64, f64, f64)
// CHECK-NEXT:    func.call @ruled.sincos(
// CHECK:       ad.rule @ruled.sincos { jvp = @ruled.sincos.jvp }
// CHECK-NOT:   ad.rule
func.func @f(%x: f64) -> f64 {
  %y = ruled.sine(%x) : (f64) -> f64
  func.return %y : f64
}
