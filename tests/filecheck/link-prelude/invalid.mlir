// RUN: tanoak-opt %s -p link-prelude --verify-diagnostics

// expected-error @below {{unknown library "postlude"; there is only "prelude"}}
fn.import "postlude"
