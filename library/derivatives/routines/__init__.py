"""The parts of the API that are written in compiled Python."""
