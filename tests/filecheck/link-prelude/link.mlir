// RUN: tanoak-opt %s --split-input-file -p link-prelude,link-prelude,type-check | filecheck %s

// Only what is used comes in, with what that needs.
// CHECK-NOT:   fn.import
// CHECK-LABEL: func.func @count
// CHECK-NOT:   @Option
// CHECK:       adt.data @List<a>
// CHECK-NOT:   @map
// CHECK:       func.func private @fold
// CHECK-NOT:   @zip
// CHECK:       func.func private @length
fn.import "prelude"

func.func @count(%xs: !adt.data<@List, f64>) -> i64 {
  %n = fn.call @length(%xs) : (!adt.data<@List, f64>) -> i64
  func.return %n : i64
}

// -----

// The module's own names win, and the prelude goes on using its own.
// CHECK-LABEL: func.func @fold
// CHECK:       fn.call @length
// CHECK:       adt.data @"prelude::List"<a>
// CHECK-NEXT:  func.func private @"prelude::fold"
// CHECK:       func.func private @length
// CHECK:       fn.call @"prelude::fold"
fn.import "prelude"

agg.struct @List { size: i64 }

func.func @fold(%xs: !adt.data<@prelude::@List, f64>) -> !agg.struct<@List> {
  %n = fn.call @length(%xs) : (!adt.data<@prelude::@List, f64>) -> i64
  %list = agg.make(%n) : (i64) -> !agg.struct<@List>
  func.return %list : !agg.struct<@List>
}

// -----

// A nested module may ask, and a field's type counts as a use.
// CHECK-LABEL: builtin.module @shapes
// CHECK-NOT:   fn.import
// CHECK:       adt.data @Option<a> { None, Some(!fn.var<a>) }
builtin.module @shapes {
  fn.import "prelude"
  agg.struct @Box { lid: !adt.data<@Option, f64> }
}
