"""The parts of `vmap` that are written in compiled Python."""
