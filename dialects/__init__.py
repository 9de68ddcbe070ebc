"""Types, operations, their syntax and their local verifiers."""
