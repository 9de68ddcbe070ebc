// RUN: tanoak-opt %s -p expand-requests --split-input-file --verify-diagnostics

agg.struct @Point { x: f64, y: f64 }
// expected-error @below {{'derive-types' must run before 'expand-requests'}}
func.func @derived_spelling(%p: !agg.struct<@Point>) -> !ad.tangent<!agg.struct<@Point>> {
  %z = ad.zero(%p) : (!agg.struct<@Point>) -> !ad.tangent<!agg.struct<@Point>>
  func.return %z : !ad.tangent<!agg.struct<@Point>>
}

// -----

// expected-error @below {{'defunctionalize' must run before 'expand-requests'}}
func.func @closure(%f: !fn.closure<(f64) -> f64>, %x: f64) -> f64 {
  %d = ad.gradient %f(%x) wrt [0] : (!fn.closure<(f64) -> f64>, f64) -> f64
  func.return %d : f64
}

// -----

func.func private @f(f64) -> f64
func.func private @h(f64, f64) -> f64
// expected-note @below {{the first is here}}
ad.rule @f { vjp = @h }
// expected-error @below {{@f has a rule already}}
ad.rule @f { vjp = @h }
