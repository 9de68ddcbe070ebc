// RUN: tanoak-opt %s -p expand-requests --split-input-file --verify-diagnostics

func.func private @f(f64) -> f64
func.func private @h(f64, f64) -> f64
// expected-note @below {{the first is here}}
ad.rule @f { vjp = @h }
// expected-error @below {{@f has a rule already}}
ad.rule @f { vjp = @h }
