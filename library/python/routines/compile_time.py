"""Primitives by which routines ask what is known at compile time, or refuse to compile."""


def known(value):
    """`value`, which must be known at compile time."""


def is_known(value):
    """Whether `value` is known at compile time."""


def has_floats(value):
    """Whether `value` has anything to differentiate."""


def are_fixed_tuples(items):
    """Whether each item is a tuple whose length is known at compile time."""


def refuse(message):
    """Raise a `CompileError` wherever this call is compiled."""


def calls_back():
    """Whether the program makes any call back that must not be dropped."""


def is_opaque(value):
    """Whether it stays in CPython."""


def require_order(contents):
    """Has CPython hold the program's sets, unless the order of this one's dict will do."""


def are_sets_in_python(items):
    """Whether CPython holds a new set of these items."""
