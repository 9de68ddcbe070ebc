"""Transformations from IR to IR. `pipeline` lists them in order."""
