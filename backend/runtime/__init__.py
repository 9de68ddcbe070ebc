"""The routines that compiled code calls, each compiled once per process when first needed."""
