"""The index of a dict, beside its keys and values. The routines of `hash_tables` use it.

Its *slots* are a hash table, and its *links* keep its order through removals. A program's dicts
have each only if the program needs it, so a few parameters by name cost no more than two lists.
"""

import enum
from dataclasses import dataclass

from .facts import Fact, Facts
from .types import INT, List

MOST_UNINDEXED = 24
"""The keys that a dict from outside, or one whose keys are literals, may have without slots."""


@dataclass(frozen=True)
class Words(List):
    """A list of ints that belongs to a dict. To write it counts as writing the dict's keys."""


WORDS = Words(INT)


class Extra(enum.Enum):
    SLOTS = Fact.HAS_LARGE_DICTS, Fact.SEARCHES_DICTS
    LINKS = (Fact.REORDERS_DICTS,)

    def is_needed(self, facts: Facts) -> bool:
        return all(map(facts.holds, self.value))


def extras_of(facts: Facts) -> list[Extra]:
    """The extras that follow the keys and the values, in order."""
    return [extra for extra in Extra if extra.is_needed(facts)]
