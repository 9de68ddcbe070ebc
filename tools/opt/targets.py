"""What `-t` can write in place of IR."""

from xdsl.utils.target import Target

from ..registry import Factories

TARGETS: Factories[Target] = {}
