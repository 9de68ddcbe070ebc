// RUN: tanoak-opt %s -p defunctionalize --verify-diagnostics

// expected-error @below {{a function with no body cannot take or give closures}}
func.func private @external() -> !fn.closure<() -> ()>

func.func @caller() {
  %f = func.call @external() : () -> !fn.closure<() -> ()>
  func.return
}
