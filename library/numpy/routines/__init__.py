"""The parts of NumPy that are written in compiled Python."""
