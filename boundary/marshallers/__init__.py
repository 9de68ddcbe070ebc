"""The marshaller of each kind of value. `converter/marshallers.py` has the base classes."""
