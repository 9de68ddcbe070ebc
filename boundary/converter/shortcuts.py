"""Built-in functions that spare each call, and each call back, a few slow lines of Python."""

from .arrays import CONTIGUOUS
from .layouts import SIZE_WORD
from .state import checked
from .words import WORD, Failure, Word, c, c_int, local, routine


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
def bytes_of(positions: Word, arguments: Word, count: Word) -> Word:
    """Takes a tuple, and gives a tuple of `tobytes()` of the arrays at `positions` in it."""
    array = local(WORD)
    copies = checked(c.PyTuple_New(positions[SIZE_WORD]))
    for index in range(positions[SIZE_WORD]):
        at = c.PyLong_AsLongLong(c.PyTuple_GetItem(positions, index))
        array[0] = c.PyTuple_GetItem(arguments[0], at)
        if _is_dense(array[0]):
            copy = c.PyBytes_FromStringAndSize(array[0].data, _byte_count(array[0]))
        else:
            copy = c.PyObject_VectorcallMethod(c.TO_BYTES, array, 1, 0)
        if not copy:
            c.Py_DecRef(copies)
            raise Failure
        c.PyTuple_SetItem(copies, index, copy)
    return copies


@routine
def copy_elements(unused: Word, arguments: Word, count: Word) -> Word:
    """Takes an array, and a string or an array to copy into it. False if NumPy must do that.

    The arrays have one shape, and one dtype but for its sign.
    """
    out = arguments[0]
    source = arguments[1]
    if _is_dense(out) and source.ob_type == c.PyUnicode_Type:
        checked(c.PyUnicode_AsUCS4(source, out.data, _byte_count(out) >> 2, 0))
        return c.PyBool_FromLong(True)
    fits = _is_dense(out) and _is_dense(source) and source.descr.elsize == out.descr.elsize
    if not fits or _byte_count(source) != _byte_count(out):
        return c.PyBool_FromLong(False)
    c.memcpy(out.data, source.data, _byte_count(out))
    return c.PyBool_FromLong(True)


@routine
def _is_dense(value: Word) -> Word:
    return value.ob_type == c.NumpyArray and value.flags & CONTIGUOUS


@routine
def _byte_count(array: Word) -> Word:
    size = array.descr.elsize
    for axis in range(c_int(array.nd)):
        size *= array.dimensions[axis]
    return size
