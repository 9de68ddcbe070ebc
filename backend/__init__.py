"""The back ends: native code through LLVM, C headers, and the reference interpreter."""
