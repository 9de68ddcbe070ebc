"""Names for leaves: the `real` field of `%c` is `%c_real`."""

import re
from collections.abc import Callable, Iterable
from functools import cache

from xdsl.dialects.builtin import DYNAMIC_INDEX, ComplexType, MemRefType, TensorType, TupleType
from xdsl.ir import Attribute

from ...dialects import adt, agg
from ...dialects.leaves import Leaves, stored_strides


class LeafNames:
    def __init__(self, leaves: Leaves) -> None:
        self._leaves = leaves
        self.suffixes: Callable[[Attribute], list[str]] = cache(self._suffixes)
        """What each leaf of a type adds to the value's name."""

    def _suffixes(self, type: Attribute) -> list[str]:
        symbols = self._leaves.symbols
        match type:
            case agg.StructType() | TupleType() | ComplexType():
                return self._of_fields(symbols.fields(type), "item")
            case agg.StringType():
                return ["", "_length"]
            case TensorType():
                return ["", *_numbered("size", type.get_shape(), DYNAMIC_INDEX)]
            case MemRefType():
                sizes = _numbered("size", type.get_shape(), DYNAMIC_INDEX)
                return ["", "_offset", *sizes, *_numbered("stride", stored_strides(type), None)]
            case adt.DataType() if not self._leaves.is_boxed(type):
                names: dict[int, str] = {}
                variants = self._leaves.variants(type)
                for constructor, variant in zip(symbols.constructors(type), variants, strict=True):
                    suffixes = self._of_fields(constructor.fields, constructor.label.data.lower())
                    names = dict(zip(variant.positions, suffixes, strict=True)) | names
                return [names.get(i, "_tag") for i in range(len(self._leaves.of(type)))]
            case _:
                return [""]

    def _of_fields(self, fields: Iterable[agg.FieldAttr], unnamed: str) -> list[str]:
        return [
            "_" + re.sub(r"\W", "_", field.label.data or f"{unnamed}{position}") + suffix
            for position, field in enumerate(fields)
            for suffix in self.suffixes(field.type)
        ]


def _numbered(what: str, numbers: Iterable[int | None], dynamic: int | None) -> list[str]:
    return [f"_{what}{position}" for position, each in enumerate(numbers) if each == dynamic]
