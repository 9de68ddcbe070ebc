// RUN: tanoak-opt %s --load %S/../../authoring/programs/rules.py -p lower-foreign-types | filecheck %s

// CHECK:      func.func @f(%r: !agg.struct<@"ruled.reading<2 : i64>">, %d: !ad.tangent<!agg.struct<@"ruled.reading<2 : i64>">>)
// CHECK-NEXT:   "ruled.bound"(%r) {fn.written_types = {operands = [!ruled.reading<2 : i64>], results = [f64]}}
// CHECK:      agg.struct @"ruled.reading<2 : i64>" { value: f64, nodiff error: f64 }
func.func @f(%r: !ruled.reading<2>, %d: !ruled.drift<2>) -> f64 {
  %y = ruled.bound %r : !ruled.reading<2>
  func.return %y : f64
}
