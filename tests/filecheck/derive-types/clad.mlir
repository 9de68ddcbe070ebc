// The examples of Clad's design note on differentiating by aggregate types.
// RUN: tanoak-opt %s -p derive-types | filecheck %s
// A second run finds what the first has declared.
// RUN: tanoak-opt %s -p derive-types | tanoak-opt -p type-check,derive-types | filecheck %s

!Complex = !agg.struct<@ComplexNumber>
!Pair = !agg.struct<@ComplexNumberPair>
!Flagged = !agg.struct<@Flagged>
!Inner = !agg.struct<@space::@Outer::@Inner, f32>

// The fields are long doubles; the derivative of a double holds doubles.
agg.struct @ComplexNumber { real: f80, im: f80 }
// CHECK-DAG: agg.struct @f64_wrt_ComplexNumber { real: f64, im: f64 } attributes {ad.derives = !ad.derivative<f64, !agg.struct<@ComplexNumber>>}
// CHECK-DAG: agg.struct @ComplexNumber.tangent { real: f80, im: f80 }

// Derived types are the fields of larger ones.
// CHECK-DAG: agg.struct @ComplexNumber_wrt_ComplexNumberPair { real: !agg.struct<@ComplexNumberPair.tangent>, im: !agg.struct<@ComplexNumberPair.tangent> }
agg.struct @ComplexNumberPair { c1: !Complex, c2: !Complex }
// CHECK-DAG: agg.struct @f64_wrt_ComplexNumberPair { c1: !agg.struct<@f64_wrt_ComplexNumber>, c2: !agg.struct<@f64_wrt_ComplexNumber> }
// CHECK-DAG: agg.struct @ComplexNumberPair.tangent { c1: !agg.struct<@ComplexNumber.tangent>, c2: !agg.struct<@ComplexNumber.tangent> }
ad.declare !ad.derivative<f64, !Pair>
ad.declare !ad.derivative<!Complex, !Pair>

// Fields that are not differentiable.
agg.struct @Flagged { real: f64, im: f64, count: i32, nodiff tolerance: f64 }
ad.declare !ad.derivative<f64, !Flagged>
// CHECK-DAG: agg.struct @Flagged.tangent { real: f64, im: f64 }

// Namespaces, nested classes and templates.
builtin.module @space {
  builtin.module @Outer {
    agg.struct @Inner<t> { value: !fn.var<t>, bias: f64 }
  }
}
ad.declare !ad.derivative<f64, !Inner>
// CHECK-DAG: agg.struct @"f64_wrt_space::Outer::Inner<f32>" { value: f64, bias: f64 }

func.func @of_complex(%c: !Complex, %i: f64) -> f64 { func.return %i : f64 }
func.func @of_widths(%f: f32, %d: f64, %ld: f80) -> f64 { func.return %d : f64 }
func.func @of_array(%cs: tensor<3x!Complex>) -> f64 {
  %zero = arith.constant 0.0 : f64
  func.return %zero : f64
}

// No declaration is needed first, and the result is an ordinary typed value in both modes.
// CHECK-LABEL: func.func @use(
// CHECK:      %d_c = ad.gradient @of_complex(%c, %i) wrt ["c"] : {{.*}} -> !agg.struct<@f64_wrt_ComplexNumber>
// CHECK-NEXT: %real = agg.get %d_c["real"] : !agg.struct<@f64_wrt_ComplexNumber> -> f64
// CHECK-NEXT: ad.differentiate @of_complex(%c, %i) wrt ["c"] : {{.*}} -> !agg.struct<@f64_wrt_ComplexNumber>
// CHECK-NEXT: ad.differentiate @of_complex(%c, %i) wrt [0] : {{.*}} -> !agg.struct<@f64_wrt_ComplexNumber>
func.func @use(%c: !Complex, %i: f64) -> f64 {
  %d_c = ad.gradient @of_complex(%c, %i) wrt ["c"] : (!Complex, f64) -> !ad.derivative<f64, !Complex>
  %real = agg.get %d_c["real"] : !ad.derivative<f64, !Complex> -> f64
  %named = ad.differentiate @of_complex(%c, %i) wrt ["c"] : (!Complex, f64) -> !ad.derivative<f64, !Complex>
  %numbered = ad.differentiate @of_complex(%c, %i) wrt [0] : (!Complex, f64) -> !ad.derivative<f64, !Complex>
  func.return %real : f64
}

// A name or an array element chooses the variable, and the result is still typed.
// CHECK-LABEL: func.func @choose(
// CHECK:      ad.differentiate @of_widths(%f, %d, %ld) wrt ["d", "ld"] : (f32, f64, f80) -> (f64, f64)
// CHECK-NEXT: ad.differentiate @of_array(%cs) wrt ["cs[1]"] : {{.*}} -> !agg.struct<@f64_wrt_ComplexNumber>
func.func @choose(%f: f32, %d: f64, %ld: f80, %cs: tensor<3x!Complex>) {
  %by_d, %by_ld = ad.differentiate @of_widths(%f, %d, %ld) wrt ["d", "ld"]
    : (f32, f64, f80) -> (!ad.derivative<f64, f64>, !ad.derivative<f64, f80>)
  %by_element = ad.differentiate @of_array(%cs) wrt ["cs[1]"] : (tensor<3x!Complex>) -> !ad.derivative<f64, !Complex>
  func.return
}
