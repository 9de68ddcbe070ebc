// RUN: tanoak-opt %s -p link-prelude --verify-diagnostics

// expected-error-re @below {{cannot import {{.*}}postlude: No such file or directory}}
fn.import "postlude"
