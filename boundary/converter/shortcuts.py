"""Built-in functions that spare each call, and each call back, a few slow lines of Python."""

from .arrays import CONTIGUOUS
from .layouts import SIZE_WORD
from .state import checked
from .words import Word, c, c_int, routine


@routine
def give_expected(pairs: Word, arguments: Word, count: Word) -> Word:
    """Whether each function gives the very object that follows it in the tuple `pairs`."""
    for index in range(pairs[SIZE_WORD] >> 1):
        given = checked(c.PyObject_Vectorcall(c.PyTuple_GetItem(pairs, 2 * index), 0, 0, 0))
        c.Py_DecRef(given)
        if given != c.PyTuple_GetItem(pairs, 2 * index + 1):
            return c.PyBool_FromLong(False)
    return c.PyBool_FromLong(True)


@routine
def copy_text(unused: Word, arguments: Word, count: Word) -> Word:
    """Gives a vector of `int32` the code points of a string. False if the vector has gaps."""
    vector = arguments[0]
    if c_int(vector.nd) != 1 or not vector.flags & CONTIGUOUS:
        return c.PyBool_FromLong(False)
    checked(c.PyUnicode_AsUCS4(arguments[1], vector.data, vector.dimensions[0], 0))
    return c.PyBool_FromLong(True)
