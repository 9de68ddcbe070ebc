// RUN: tanoak-opt %s -p lower-match --verify-diagnostics

// The input is checked even where the pipeline leaves `type-check` out.
func.func @misses_false(%flag: i1) {
  // expected-error @below {{not exhaustive: it misses false}}
  adt.match %flag : i1 {
    case true { adt.yield }
  }
  func.return
}
