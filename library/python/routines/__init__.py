"""The parts of the standard library that are written in compiled Python."""
