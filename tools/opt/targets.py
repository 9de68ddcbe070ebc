"""What `-t` can write in place of IR."""

from dataclasses import dataclass
from typing import IO

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.utils.target import Target

from ..registry import Factories

TARGETS: Factories[Target] = {}
