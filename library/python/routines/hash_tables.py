"""The hash table behind dicts, sets and memos.

A dict is a list of keys and a list of values, with no gaps: the last entry takes the place of one
that is removed. It may also have two lists of words, which are None in a program that needs none
(see `dict_layout`), and empty until this dict does.

The *slots* are a hash table with chaining, whose size is a power of two. An entry's *node* is its
position plus 1, and 0 ends a chain. The first half of the slots holds the first node of each chain.
The second half has a word for each entry: its hash times 2**32, plus the next node of its chain.

The *links* are a circular doubly linked list of the nodes, through a node 0 that has no entry. Word
0 counts removals and moves; then come each node's predecessor and successor. A dict without links
is in the order of its lists.
"""

import numpy as np

from ....frontend.registry import Trait, declare_trait, shared
from .strings import codes

declare_trait(__name__, Trait.KEEPS_NUMBER_CLASSES)

_MOST_SCANNED = 8
_NODES = 2**32
_MOST_KEYS = 2**31
_LARGE = 2**18
"""Smaller tables grow faster, since rehashing costs more than their memory."""


def hash_of(key):
    """A number below 2**31, the same for keys that are equal, whatever their classes."""


def matches(x, y):
    """`x is y or x == y`, which is how CPython's containers compare their items."""


def slots_of(mapping):
    """A dict's slots, or None."""


def links_of(mapping, is_required=False):
    """A dict's links, or None."""


def reset(words, count):
    """Replace all the words with `count` zeros, and give the old ones."""


def resize(words, count):
    """Make it `count` words long. The first are kept, and any new ones are uninitialised."""


def _kernel(function):
    function.__dict__["is_kernel"] = True
    return shared(function)


# Slots


def position_among(keys, wanted):
    for position, key in enumerate(keys):
        if matches(key, wanted):
            return position
    return -1


def _is_confirmed(key, wanted):
    """`matches`, for keys of one hash. Strings are compared in vectors, with no early exit."""
    if not (type(key) is str and type(wanted) is str):
        return matches(key, wanted)
    difference = np.int32(0)
    for x, y in zip(codes(key), codes(wanted), strict=False):
        difference |= x ^ y
    return len(key) == len(wanted) and not difference


@_kernel
def search(keys, slots, wanted):
    """A key's position. If it is missing, a negative number that `index_last` takes."""
    if slots is None or len(slots) == 0:
        return position_among(keys, wanted)
    code, size = hash_of(wanted), len(slots) >> 1
    node = slots[code & (size - 1)]
    while node:
        word = slots[size + node - 1]
        if word >> 32 == code and _is_confirmed(keys[node - 1], wanted):
            return node - 1
        node = word & (_NODES - 1)
    return ~code


def _chain(slots, position, code):
    size = len(slots) >> 1
    slots[size + position] = code * _NODES + slots[code & (size - 1)]
    slots[code & (size - 1)] = position + 1


@_kernel
def _index_all(keys, slots):
    for position, key in enumerate(keys):
        _chain(slots, position, hash_of(key))


def _words_for(count):
    size = 32
    while size < count:
        size *= 2
    return 2 * size


def new_slots(keys):
    """The slots of a dict from outside. The API compiles this function on its own."""
    slots = np.zeros(_words_for(len(keys)), np.int64)
    _index_all(keys, slots)
    return slots


@_kernel
def _grow(slots):
    size = len(slots) >> 1
    if size == _MOST_KEYS:
        raise MemoryError("a compiled dict holds at most 2**31 keys")
    old = reset(slots, (4 if size < _LARGE else 2) * len(slots))
    for position in range(size):
        _chain(slots, position, old[size + position] >> 32)


@_kernel
def index_anew(keys, slots):
    if len(keys) > _MOST_SCANNED:
        reset(slots, _words_for(len(keys)))
        _index_all(keys, slots)


@_kernel
def index_last(keys, slots, miss):
    """Put the last key in its chain. `miss` is what `search` gave for it."""
    if len(slots) == 0:
        index_anew(keys, slots)
        return
    if 2 * len(keys) > len(slots):
        _grow(slots)
    _chain(slots, len(keys) - 1, ~miss)


@_kernel
def _redirect(slots, old, new):
    """Make the word that leads to the node `old` lead to `new`."""
    size = len(slots) >> 1
    at = (slots[size + old - 1] >> 32) & (size - 1)
    while (node := slots[at] & (_NODES - 1)) != old:
        at = size + node - 1
    slots[at] += new - old


@_kernel
def unindex(slots, count, position):
    """Take an entry out of its chain, and give its node to the last entry."""
    if size := len(slots) >> 1:
        _redirect(slots, position + 1, slots[size + position] & (_NODES - 1))
        if position + 1 < count:
            _redirect(slots, count, position + 1)
            slots[size + position] = slots[size + count - 1]


# Links


def _before(links, node):
    return links[2 * node + 1]


def _after(links, node):
    return links[2 * node + 2]


def _join(links, first, second):
    links[2 * first + 2], links[2 * second + 1] = second, first


@_kernel
def _insert_after(links, previous, node):
    _join(links, node, _after(links, previous))
    _join(links, previous, node)


@_kernel
def link_all(links, count):
    """Give a dict links, if it has none yet."""
    if len(links) == 0:
        reset(links, 2 * count + 3)
        for node in range(count):
            _join(links, node, node + 1)
        _join(links, count, 0)


@_kernel
def link_last(links, count):
    if len(links) > 0:
        resize(links, 2 * count + 3)
        _insert_after(links, _before(links, 0), count)


@_kernel
def unlink(links, count, position):
    """Take an entry out of the order, and give its node to the last entry."""
    if len(links) > 0:
        node = position + 1
        _join(links, _before(links, node), _after(links, node))
        if node < count:
            _join(links, _before(links, count), node)
            _join(links, node, _after(links, count))
        resize(links, 2 * count + 1)
        links[0] += 1


@_kernel
def move_to_end(links, position, last):
    node = position + 1
    if (_after(links, node) if last else _before(links, node)) != 0:
        _join(links, _before(links, node), _after(links, node))
        _insert_after(links, _before(links, 0) if last else 0, node)
        links[0] += 1


@_kernel
def end_position(links, count, last):
    """The position of the last entry in the dict's order, or of the first."""
    if links is None or len(links) == 0:
        return count - 1 if last else 0
    return (_before(links, 0) if last else _after(links, 0)) - 1


@_kernel
def start_cursor(cursor, links):
    """A cursor is a rank in the order, counted from 1, its node, and the count of changes."""
    reset(cursor, 3)
    cursor[2] = links[0] if len(links) > 0 else 0


@_kernel
def seek(cursor, links, count, index):
    """The position of the entry that comes at `index`, or -1 if the order has changed."""
    if len(links) == 0:
        return index
    if links[0] != cursor[2]:
        return -1
    rank, node = cursor[0], cursor[1]
    if count - index < index + 1 - rank:  # It is nearer to the end.
        rank, node = count + 1, 0
    while rank <= index:
        rank, node = rank + 1, _after(links, node)
    while rank > index + 1:
        rank, node = rank - 1, _before(links, node)
    cursor[0], cursor[1] = rank, node
    return node - 1


@_kernel
def copy_words(target, source):
    if len(source) > 0:
        reset(target, len(source))
        for at in range(len(source)):
            target[at] = source[at]
