"""The last passes, which prepare core form for LLVM or for upstream MLIR."""
