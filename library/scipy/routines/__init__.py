"""The parts of SciPy that are written in compiled Python."""
