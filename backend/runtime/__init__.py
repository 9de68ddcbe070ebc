"""The runtime library of compiled code. Each routine is compiled when first needed."""
