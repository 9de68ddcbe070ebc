"""How the converter marshals each kind of value. `converter/shapes.py` has the base classes."""
