// RUN: tanoak-opt %s -p type-check --split-input-file --verify-diagnostics

agg.struct @Point { x: f64 }
// expected-error @+1 {{unknown type @Piont; did you mean 'Point'?}}
func.func private @misspelt(!agg.struct<@Piont>)

// -----

// expected-note @+1 {{@List is declared here}}
adt.data @List<a> { Nil }
// expected-error @+1 {{@List: expected 1 type argument, found 2}}
func.func private @too_many_arguments(!adt.data<@List, f64, i64>)
// expected-error @+1 {{@List: expected 1 type argument, found 0}}
agg.struct @NoArguments { items: tensor<?x!adt.data<@List>> }
// expected-error @+1 {{expected !adt.data<@List>, found !agg.struct<@List>}}
func.func private @data_as_struct(!agg.struct<@List, f64>)

// -----

func.func private @f()
// expected-error @+1 {{expected a type, found @f, which is declared by func.func}}
agg.struct @FunctionAsType { x: !agg.struct<@f> }

// -----

// expected-error @+1 {{type variable 'b' is not bound}}
adt.data @Box<a> { Box(!fn.var<b>) }

// -----

adt.data @Option<a> { None, Some(!fn.var<a>) }
func.func @variable_not_in_signature() {
  // expected-error @+1 {{type variable 'a' is not bound}}
  %none = adt.make None() : () -> !adt.data<@Option, !fn.var<a>>
  func.return
}

// -----

// expected-error @+1 {{struct @Direct contains itself}}
agg.struct @Direct { next: !agg.struct<@Direct> }
// expected-error @+1 {{struct @Even contains itself}}
agg.struct @Even { next: tuple<f64, !agg.struct<@Odd>> }
// expected-note @+1 {{through @Odd}}
agg.struct @Odd { next: !agg.struct<@Even> }
agg.struct @Box<a> { item: !fn.var<a> }
// expected-error @+1 {{struct @ThroughArgument contains itself}}
agg.struct @ThroughArgument { next: !agg.struct<@Box, !agg.struct<@ThroughArgument>> }
// expected-error @+1 {{struct @ThroughTangent contains itself}}
agg.struct @ThroughTangent { x: f64, slope: !ad.tangent<!agg.struct<@ThroughTangent>> }

// -----

// A struct may recurse wherever the recursion can end.
agg.struct @Row<a> { items: tensor<?x!fn.var<a>> }
adt.data @Option<a> { None, Some(!fn.var<a>) }
agg.struct @Node {
  children: !agg.struct<@Row, !agg.struct<@Node>>,
  next: !adt.data<@Option, !agg.struct<@Node>>,
  later: !fn.closure<() -> !agg.struct<@Node>>
}

// -----

// expected-error @+1 {{@Nest recurses at ever larger type arguments}}
adt.data @Nest<a> { End, More(!adt.data<@Nest, tuple<!fn.var<a>, !fn.var<a>>>) }

// -----

// expected-error @+1 {{i64}}
func.func private @nothing_to_differentiate(!ad.tangent<i64>)

// -----

// expected-error @+1 {{field 'x' is declared twice}}
agg.struct @Fields { x: f64, x: f64 }
// expected-error @+1 {{constructor 'A' is declared twice}}
adt.data @Constructors { A, A(f64) }
// expected-error @+1 {{type parameter 'a' is declared twice}}
adt.data @Parameters<a, a> { A }
// expected-error @+1 {{field 0 needs a name}}
agg.struct @Unnamed { f64 }
// expected-note @+1 {{first declared here}}
agg.struct @Twice { x: f64 }
// expected-error @+1 {{@Twice is declared twice}}
func.func private @Twice()

// -----

builtin.module @inner {
  agg.struct @Hidden { x: f64 }
}
// expected-error @+1 {{unknown type @Hidden; did you mean 'inner::Hidden'?}}
func.func private @lookup_goes_outward_only(!agg.struct<@Hidden>)

// -----

func.func @declaration_in_a_function() {
  // expected-error @+1 {{agg.struct must stand directly in a module}}
  agg.struct @Local { x: f64 }
  func.return
}
