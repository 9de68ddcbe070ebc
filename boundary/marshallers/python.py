"""The marshallers of the front end's types, as `frontend/representation.py` holds them."""

import builtins
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from types import CellType
from typing import Any

import numpy as np
from xdsl.ir import Attribute

from ...dialects.leaves import UnsupportedType
from ...frontend import types
from ...frontend.callables import Code, Partial
from ...frontend.classes import is_equal_by_identity, python_class
from ...frontend.cycles import is_linked
from ...frontend.dict_layout import WORDS, Words
from ...frontend.facts import Fact
from ...frontend.inference import frames
from ...frontend.inference.catches import is_raised
from ...frontend.inference.narrowing import class_of
from ...frontend.markers import unbound
from ...frontend.registry import METHODS, Builtin
from ...frontend.representation import Representation
from ...frontend.tagged import TAGS, is_tagged, numbers_in, payload_type
from ...frontend.transforms import Transform
from ...frontend.tree import Proxy
from ...frontend.types import Type
from ...frontend.variables import Holder
from ...library.python.routines.collections import STAND_INS
from ...library.scipy.stand_ins import conversion_of
from ..converter import adapters, marshallers
from ..converter.caller import Plan
from ..converter.marshallers import Extent, Marshaller
from ..converter.records import Access
from .cached import with_own_values
from .callables import ApplyTransform, BuiltInMethod, Closure, Known, Transformed
from .collections import Bits, Ends, Ring
from .dicts import Columns, WordList
from .local_functions import LocalFunction, blueprint_of
from .planning import Offsets, Planner
from .scipy_objects import Converted, NoDerivative


class PythonPlanner(Planner[Type]):
    def __init__(self, representation: Representation, apply_transform: ApplyTransform) -> None:
        super().__init__(representation.symbols)
        self.representation = representation
        self._apply_transform = apply_transform

    def plan(self, names: Sequence[str], inputs: Sequence[Type], output: Type) -> Plan:
        for_graphs = self.representation.facts.holds(Fact.IS_GIVEN_CYCLE)
        return replace(super().plan(names, inputs, output), for_graphs=for_graphs)

    def ir_type(self, type: Type) -> Attribute:
        return self.representation.of(type)

    def marshaller(self, type: Type, offsets: Offsets) -> Marshaller:
        marshaller, identified = super().marshaller(type, offsets), self.representation.identified
        if identified and not identified.isdisjoint(types.reachable([type])):
            marshaller.has_identity = True
        return marshaller

    def make(self, type: Type, offsets: Offsets) -> Marshaller:
        expected, held = str(type), self.ir_type(type)
        match type:
            case types.Scalar():
                return self._scalar(type, offsets)
            case types.String():
                return self.string(offsets)
            case types.Opaque():
                return marshallers.Object(expected, offsets[0], cls=type.cls)
            case _ if is_raised(type):
                raise UnsupportedType(
                    "an exception cannot be handed back to Python; raise it again"
                )
            case types.Static(Builtin() | Proxy()):
                raise UnsupportedType(
                    f"the {type} cannot be handed back to Python; use it inside the compiled code"
                )
            case types.Static():
                return Known(expected, cls=type.value, exact=True)
            case types.Enum(is_flag=True):
                return Bits(expected, cls=type.cls, children=[self.marshaller(types.INT, offsets)])
            case types.Enum():
                return self._enum(type, offsets)
            case types.Array():
                array = self.array(held, offsets, f"a {expected}", type.dtype, exact=True)
                array.guarded = type.guarded
                return array
            case types.Tuple():
                return _tuple(expected, self.parts(type.items, offsets))
            case Words():
                return self._words(offsets)
            case types.List():
                return self._list(type, offsets)
            case types.Dict():
                return self._columns(expected, dict, type, {}, offsets)
            case types.Function():
                return self._closure(type, offsets)
            case types.Union(members=()):
                return marshallers.Union("no value here", cls={}, children=[])
            case types.Union() if is_tagged(type):
                return self._tagged_number(type, offsets)
            case types.Union():
                return self._union(type, offsets)
            case types.Record() if type.cls in (range, slice):
                ends = _tuple(expected, self.parts(type.parts, offsets))
                return Ends(expected, cls=type.cls, children=[ends])
            case types.Record(is_stand_in=True) if conversion_of(cls := python_class(type.cls)):
                form = NoDerivative if type.is_derivative else Converted
                return form(expected, cls=cls, children=[self._instance(type, offsets)])
            case types.Record(is_stand_in=True):
                return self._collection(type, offsets)
            case _:
                assert isinstance(type, types.Record)
                return self._instance(type, offsets)

    def _instance(self, type: types.Record, offsets: Offsets) -> Marshaller:
        if type not in self.representation.written:
            return self._record(type, offsets)
        fields = ("fields", type), lambda inside: self._record(type, inside)
        linked = is_linked(type, self.representation.facts)
        options = {
            "boxed": True,
            "linked": linked,
            **_container(CellType if frames.is_cell(type) else type.cls),
        }
        return self.holder(
            marshallers.Box, self.ir_type(type), offsets, str(type), fields, **options
        )

    def _scalar(self, type: types.Scalar, offsets: Offsets, held: Type | None = None) -> Marshaller:
        """`held` is the type of its word, if that is not its own."""
        expected, cls = str(type), type.python_class
        if type.kind == "c":
            parts = [self.number(self.ir_type(type.real), at, expected) for at in offsets]
            pair = _tuple(expected, parts)
            return adapters.ComplexNumber(expected, cls=cls, exact=True, children=[pair])
        number = self.number(self.ir_type(held or type), offsets[0], expected, type.kind == "u")
        if cls is np.uint64:
            number.smallest = -(2**63)
            return adapters.Uint64(expected, cls=cls, exact=True, children=[number])
        if cls is not number.cls and cls is not np.float64:
            return adapters.ConvertedNumber(expected, cls=cls, exact=True, children=[number])
        number.cls, number.exact = cls, True
        return number

    def _tagged_number(self, type: types.Union, offsets: Offsets) -> Marshaller:
        members = {TAGS[each]: each for each in numbers_in(type.members)}
        children = [
            self._scalar(members[tag], offsets[1:], payload_type(type))
            if tag in members
            else self.marshaller(types.NEVER, ())
            for tag in range(max(members) + 1)
        ]
        tags = {member.python_class: tag for tag, member in members.items()}
        return marshallers.Union(str(type), offsets[0], cls=tags, children=children)

    def _record(self, type: types.Record, offsets: Offsets) -> Marshaller:
        children, names = self.parts(type.parts, offsets), (*type.fields,)
        if frames.is_cell(type):
            return _cell(str(type), *children)
        if type.cls not in (dict, Holder):
            optional = [n for n, t in type.fields.items() if types.UNSET in types.members_of(t)]
            children, names = with_own_values(type.cls, children, names, optional)
        options = _container(type.cls)
        if type.cls.__dictoffset__:
            options["absent"] = tuple(sorted(type.absent))
        return marshallers.Record(str(type), children=children, names=names, exact=True, **options)

    def _collection(self, type: types.Record, offsets: Offsets) -> Marshaller:
        cls, ((_, held), *settings) = python_class(type.cls), type.fields.items()
        if cls not in STAND_INS or type.is_derivative:
            raise UnsupportedType(
                f"this {cls.__name__} cannot be handed back to Python; use a dict or a list"
            )
        if isinstance(held, types.Dict):
            return self._columns(f"a {cls.__name__}", cls, held, dict(settings), offsets)
        fields = _tuple(cls.__name__, self.parts(type.parts, offsets))
        return Ring("a deque", cls=cls, children=[fields])

    def _columns(
        self, expected: str, cls: type, held: Type, settings: dict[str, Type], offsets: Offsets
    ) -> Marshaller:
        extras, keys = self.representation.extras, types.reachable(held.parts[:1])
        is_searched = self.representation.facts.holds(Fact.SEARCHES_DICTS)
        parts = self.parts([*held.parts, *(WORDS for _ in extras), *settings.values()], offsets)
        return Columns(
            expected,
            cls=cls,
            children=[_tuple(expected, parts)],
            names=(*settings,),
            apply_transform=self._apply_transform,
            extras=(*extras,),
            is_filled_last=_may_have_cycles(held),
            needs_slots=is_searched and not any(map(is_equal_by_identity, keys)),
        )

    def _words(self, offsets: Offsets) -> Marshaller:
        def contents(inside: Offsets) -> Marshaller:
            room, dtype = self.representation.buffer(WORDS), np.dtype(np.int64)
            parts = [
                self.marshaller(types.INT, inside[:1]),
                self.array(room, inside[1:], "", dtype, True),
            ]
            return marshallers.Record("", cls=WordList, children=parts, names=WordList.__slots__)

        options = {"boxed": True, **_container(WordList)}
        return self.holder(
            marshallers.Box, self.ir_type(WORDS), offsets, "", (WORDS, contents), **options
        )

    def _list(self, type: types.List, offsets: Offsets) -> Marshaller:
        expected, held = str(type), self.ir_type(type)
        options = _container(tuple if type.frozen else list)
        if type not in self.representation.resized:
            # Equal lists may share a tensor, but only tuples may share a Python object.
            options["shareable"] = type.frozen
            return self.sequence(held, offsets, expected, type.element, **options)

        def buffer(inside: Offsets) -> Marshaller:
            room = self.representation.buffer(type)
            marshaller = self.sequence(room, inside[1:], expected, type.element, **options)
            marshaller.capacity_at, marshaller.axes = (
                marshaller.axes[0].size_at,
                (Extent(inside[0]),),
            )
            return marshaller

        contents = ("buffer", type), buffer
        return self.holder(
            marshallers.Box, held, offsets, expected, contents, boxed=True, **options
        )

    def _enum(self, type: types.Enum, offsets: Offsets) -> Marshaller:
        members = list(type.cls)

        def variant(tag: int, _: Offsets) -> Marshaller:
            return marshallers.Constant(str(type), cls=members[tag], exact=True)

        tags = {type.cls: None} | {member: tag for tag, member in enumerate(members)}
        return self.union(self.ir_type(type), offsets, variant, str(type), cls=tags)

    def _union(self, type: types.Union, offsets: Offsets) -> Marshaller:
        members = list(self.representation.constructors(type))
        classes = [(cls, tag) for tag, member in enumerate(members) for cls in _classes(member)]
        counts = Counter(cls for cls, _ in classes)
        tags = {cls: tag for cls, tag in classes if counts[cls] == 1}
        if types.UNSET in members:
            tags |= {builtins.type: None, unbound: members.index(types.UNSET)}

        def variant(tag: int, inside: Offsets) -> Marshaller:
            return self.marshaller(members[tag], inside)

        return self.union(self.ir_type(type), offsets, variant, str(type), cls=tags)

    def _closure(self, type: types.Function, offsets: Offsets) -> Marshaller:
        target, held = type.target, type.captures
        if isinstance(target, frames.Packed):
            target, held = target.target, held[0].parts
        if not isinstance(target, Code | Partial | Transform | frames.Closure):
            raise UnsupportedType(
                f"the {type} cannot be handed back to Python; call it inside the compiled code"
            )
        method = _built_in_method(target, held)
        held = held[1:] if method else held

        def variant(_: int, inside: Offsets) -> Marshaller:
            captures = self.parts(held, inside)
            for at, name in enumerate(_variables(target)):
                if not frames.is_cell(held[at]):
                    captures[at] = _cell(name, captures[at])
            return _tuple(str(type), captures)

        (only,) = self.union(self.ir_type(type), offsets, variant, str(type)).children
        closure = Closure(str(type), cls=target, children=[only])
        if method:
            closure = BuiltInMethod(str(type), cls=method, children=[only])
        elif isinstance(target, frames.Closure):
            closure = LocalFunction(str(type), cls=blueprint_of(target), children=[only])
        elif isinstance(target, Transform):
            closure = Transformed(**vars(closure), apply_transform=self._apply_transform)
        if self.leaves.is_boxed(self.ir_type(type)):
            return marshallers.Union(str(type), offsets[0], boxed=True, cls={}, children=[closure])
        return closure


def _variables(target: object) -> Sequence[str]:
    """The names of the first captures, which Python holds in cells."""
    if isinstance(target, frames.Closure):
        return [name for _, name in target.captured]
    return target.code.co_freevars if isinstance(target, Code) else ()


def _built_in_method(target: object, captures: Sequence[Type]) -> str | None:
    """The name of the method, if it is one that the library stands in for, such as `append`."""
    match captures:
        case [types.Static(function), receiver] if target == Partial():
            cls = python_class(class_of(receiver))
            names = (name for (_, name), entry in METHODS.items() if entry is function)
            return next((name for name in names if hasattr(cls, name)), None)
    return None


def _cell(expected: str, contents: Marshaller) -> Marshaller:
    return marshallers.Record(expected, cls=CellType, children=[contents], names=("cell_contents",))


def _may_have_cycles(type: Type) -> bool:
    records = (each for each in types.reachable([type]) if isinstance(each, types.Record))
    return any(record in types.reachable(record.parts) for record in records)


def _tuple(expected: str, children: list[Marshaller]) -> Marshaller:
    return marshallers.Record(expected, children=children, **_container(tuple))


def _container(cls: type) -> dict[str, Any]:
    kinds = {tuple: Access.TUPLE, list: Access.LIST, dict: Access.KEY}
    access = next((kinds[base] for base in kinds if issubclass(cls, base)), Access.ATTRIBUTE)
    return {"cls": cls, "access": access}


def _classes(member: Type) -> Sequence[type]:
    """The classes by which a union tells a member without asking Python."""
    match member:
        case types.Scalar():
            return (member.python_class,)
        case types.Record() | types.Enum() | types.Opaque():
            return (python_class(member.cls),)
        case types.Tuple() | types.List(frozen=True):
            return (tuple,)
        case types.Static(value=None):
            return (type(None),)
        case _:
            named = {types.String: str, types.Array: np.ndarray, types.List: list, types.Dict: dict}
            return (named[type(member)],) if type(member) in named else ()
