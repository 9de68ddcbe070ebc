"""The primitive by which a routine calls back into CPython."""


def in_python(function, /, *arguments, **keywords):
    """What CPython gives for this call. It is an error if a derivative must flow through it."""
    return function(*arguments, **keywords)  # For a result that is used outside compiled code.


def in_python_again(example, function, /, *arguments, **keywords):
    """`in_python` for a rule, which runs it in each sweep. The result has the type of `example`."""
