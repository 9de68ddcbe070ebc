"""The older spelling of a data layout, which Polygeist puts on every module."""

from xdsl.dialects import dlti
from xdsl.dialects.builtin import ArrayAttr
from xdsl.ir import Attribute
from xdsl.irdl import irdl_attr_definition
from xdsl.parser import AttrParser


@irdl_attr_definition(init=False)
class DataLayoutSpecAttr(dlti.DLTIEntryMap):
    """An entry is `key = value`, or `#dlti.dl_entry<key, value>`."""

    name = "dlti.dl_spec"

    @classmethod
    def parse_parameters(cls, parser: AttrParser) -> tuple[ArrayAttr[dlti.DataLayoutEntryAttr]]:
        def parse_entry() -> dlti.DataLayoutEntryAttr:
            if isinstance(first := parser.parse_attribute(), dlti.DataLayoutEntryAttr):
                return first
            parser.parse_punctuation("=")
            return dlti.DataLayoutEntryAttr.new((first, parser.parse_attribute()))

        return (ArrayAttr(parser.parse_comma_separated_list(parser.Delimiter.ANGLE, parse_entry)),)


ATTRIBUTES: list[type[Attribute]] = [DataLayoutSpecAttr]
