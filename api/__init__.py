"""The Python interface: compiled functions, their derivatives and their values."""
