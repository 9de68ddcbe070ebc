"""What MLIR's own dialects have and xDSL lacks or gets wrong.

An op here replaces xDSL's op of the same name, which it subclasses if there is one.
"""

from xdsl.ir import Operation

from . import func

OPERATIONS: list[type[Operation]] = [*func.OPERATIONS]
