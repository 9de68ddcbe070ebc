"""Ways to run IR: native code through LLVM, and the reference interpreter."""
