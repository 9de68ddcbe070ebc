"""The nodes that a walk of a graph has met, in a hash table with open addressing."""

import numpy as np

from ....frontend.registry import shared


class Visits:
    """`table` has an address, or 0, at each even position, and that node's number after it."""

    def __init__(self):
        self.count = 0
        self.table = np.zeros(64, np.int64)


def _position(table, address):
    mask = len(table) - 2
    at = (address >> 4) * 81006 & mask
    while table[at] != 0 and table[at] != address:
        at = at + 2 & mask
    return at


@shared
def visit(visits, address, number):
    if 4 * visits.count > len(visits.table):
        old, new = visits.table, np.zeros(4 * len(visits.table), np.int64)
        for source in range(0, len(old), 2):
            if old[source] != 0:
                target = _position(new, int(old[source]))
                new[target], new[target + 1] = old[source], old[source + 1]
        visits.table = new
    table = visits.table
    at = _position(table, address)
    if table[at] != 0:
        return int(table[at + 1])
    table[at], table[at + 1] = address, number
    visits.count += 1
    return -1
