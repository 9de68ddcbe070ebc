"""Declares a C type for each type of a program.

Structs, tuples and ADTs that do not recurse are C structs. A recursive ADT is an opaque pointer to
the record that compiled code reads, so no conversion ever goes more than one object deep.
"""

from collections.abc import Callable, Iterable, Sequence

from xdsl.dialects.builtin import MemRefType, TensorType
from xdsl.ir import Attribute

from ...dialects import adt, agg, core
from ...dialects.leaves import UnsupportedType
from ...dialects.numbers import is_number
from ...dialects.reachability import reachable
from ...dialects.rows import element_of
from ...dialects.symbols import RecordType
from ..layout import Kind, descriptor_words
from . import forms
from .arrays import declare_array
from .declarations import Body, Declarations
from .forms import Form, Part
from .text import block, braces, comment


class Types(Declarations):
    def require_form(self, types: Iterable[Attribute]) -> None:
        """Raise `UnsupportedType` unless C can hold these types and all within them."""
        for type in reachable(types, self.leaves.parts):
            self.leaves.of(type)  # It refuses what has no core form.
            if is_number(type):
                forms.number_form(type)
            elif self.symbols.is_closure(type):
                raise UnsupportedType("C has no type for a closure")
            elif core.is_pointer(type):
                raise UnsupportedType(f"C has no type for {type}")
            elif isinstance(type, MemRefType) and self.has_pointers(type.element_type):
                raise UnsupportedType(f"the elements of {type} hold pointers, and may be written")

    def _declare(self, type: Attribute) -> Form:
        if is_number(type):
            return forms.number_form(type)
        if isinstance(type, agg.StringType):
            return forms.STRING
        if isinstance(type, TensorType | MemRefType):
            return declare_array(self, type)
        if isinstance(type, RecordType):
            return self._struct(type)
        return self._boxed(type) if self.leaves.is_boxed(type) else self._unboxed(type)

    def _parts(self, fields: Sequence[agg.FieldAttr], *taken: str) -> list[Part]:
        scope = self.header.scope(*taken)
        return [
            Part(self.of(field.type), scope.name(field.label.data or str(position)))
            for position, field in enumerate(fields)
        ]

    def _struct(self, type: Attribute) -> Form:
        parts = self._parts(self.symbols.fields(type))
        name = self.start(type)
        members = [f"{part};" for part in parts] or ["char unused;"]
        self.header.public += block(f"typedef struct {name}", members, f" {name};")
        pointed, own = ([part.within(path) for part in parts] for path in ("value->", "value."))
        packing, unpacking = (move(pointed, "row", "at") for move in (forms.pack, forms.unpack))
        return self.form(type, name, packing, unpacking, forms.retain(own), forms.release(own))

    # Algebraic data

    def _tags(self, type: Attribute, name: str) -> tuple[str, list[str]]:
        """Declare the enum of a type's constructors. Gives its name and theirs."""
        enum = self.header.derived_name(name, "tag")
        labels = [each.label.data for each in self.symbols.constructors(type)] or ["nothing"]
        tags = [self.header.derived_name(name, f"is_{label}") for label in labels]
        lines = [*(f"{tag}," for tag in tags[:-1]), tags[-1]]
        self.header.public += block(f"typedef enum {enum}", lines, f" {enum};")
        return enum, tags

    def _unboxed(self, type: Attribute) -> Form:
        header, constructors = self.header, self.symbols.constructors(type)
        scope, variants = header.scope(), self.leaves.variants(type)
        arms = {scope.name(each.label.data): self._parts(each.fields.data) for each in constructors}
        name = self.start(type)
        enum, tags = self._tags(type, name)
        union = [
            f"struct {{ {' '.join(f'{part};' for part in parts)} }} {arm};"
            for arm, parts in arms.items()
            if parts
        ]
        members = [f"{enum} tag;", *(block("union", union, " as;") if union else ())]
        header.public += block(f"typedef struct {name}", members, f" {name};")

        def switch(path: str, act: Callable[[list[Part], int], Body], default: str = "") -> Body:
            cases: list[str] = []
            for tag, (arm, parts) in enumerate(arms.items()):
                lines = act([part.within(f"{path}as.{arm}.") for part in parts], tag)
                cases += block(f"case {tags[tag]}:", [*lines, "break;"])
            return block(f"switch ({path}tag)", [*cases, f"default: {default}break;"])

        def moving(move: Callable[..., Body]) -> Callable[[list[Part], int], Body]:
            def act(parts: list[Part], tag: int) -> Body:
                if offsets := [f"at[{position}]" for position in variants[tag].positions]:
                    yield f"const int own[] = {braces(offsets)};"
                    yield from move(parts, "row", "own")

            return act

        has_tag = len(variants) > 1
        refusal = 'tanoak_fail(packer, TANOAK_BAD_ARGUMENT, "a tag names no constructor"); '
        write_tag = ["tanoak_put_index(row + at[0], value->tag);"] * has_tag
        read_tag = f"value->tag = ({enum}){'tanoak_get_index(row + at[0])' if has_tag else 0};"
        form = self.form(
            type,
            name,
            [*write_tag, *switch("value->", moving(forms.pack), refusal)],
            [read_tag, *switch("value->", moving(forms.unpack))],
            switch("value.", lambda parts, _: forms.retain(parts)),
            switch("value.", lambda parts, _: forms.release(parts)),
        )
        for tag, each, (arm, parts) in zip(tags, constructors, arms.items(), strict=False):
            given = self._parts(each.fields.data, *forms.LOCALS)
            pairs = zip(parts, given, strict=True)
            body = [*forms.zeroed(form, "value"), f"value.tag = {tag};"]
            body += (f"value.as.{arm}.{member.name} = {part.name};" for member, part in pairs)
            function = header.derived_name(name, each.label.data)
            header.function(name, function, list(map(str, given)), [*body, "return value;"])
        return form

    def _boxed(self, type: Attribute) -> Form:
        name = self.start(type)
        self.header.public.append(f"typedef struct {name} {name};")
        enum, _ = self._tags(type, name)
        form = self.form(
            type,
            f"{name} *",
            ["tanoak_pack_object(packer, (tanoak_object *)*value, row + at[0]);"],
            [f"*value = ({name} *)tanoak_get(row + at[0]);"],
            ["tanoak_retain((tanoak_object *)value);"],
            ["tanoak_release((tanoak_object *)value);"],
        )
        tag_of = self.header.derived_name(name, "tag_of")
        body = [f"return ({enum})((const tanoak_object *)value)->tag;"]
        self.header.function(enum, tag_of, [f"const {name} *value"], body)

        def write_constructors() -> None:
            for part in self.leaves.parts(type):
                self.of(part)
            self.header.public += ["", comment(f"The constructors and fields of {type}")]
            for tag, each in enumerate(self.symbols.constructors(type)):
                self._record(name, tag, each, self.leaves.variants(type)[tag].layout)

        self.later.append(write_constructors)
        return form

    def _record(
        self, name: str, tag: int, constructor: adt.ConstructorAttr, layout: core.Layout
    ) -> None:
        """One constructor of a recursive type, and an accessor for each of its fields."""
        header, parts = self.header, self._parts(constructor.fields.data, *forms.LOCALS)
        function = header.derived_name(name, constructor.label.data)
        descriptor = header.table(descriptor_words(layout, Kind.RECORD), "int64_t")
        at = header.table(element_of(layout).offsets) if layout.data else ""
        body = [
            forms.NEW_PACKER,
            f"tanoak_object *object = tanoak_new(packer, {descriptor}, {tag}, 1, NULL);",
            *block("if (object)", forms.pack(parts, "tanoak_element(object, 0)", at)),
            *forms.release(parts),
            f"return ({name} *)tanoak_finish(packer, object);",
        ]
        header.function(f"{name} *", function, list(map(str, parts)), body)
        first = 0
        for position, (field, (form, _)) in enumerate(zip(constructor.fields, parts, strict=True)):
            body = [
                "const tanoak_object *object = (const tanoak_object *)value;",
                f"if (object->tag != {tag}) abort();",
                *forms.zeroed(form, "field"),
                *forms.unpack([Part(form, "field")], "tanoak_element(object, 0)", at, first),
                "return field;",
            ]
            accessor = header.derived_name(function, field.label.data or str(position))
            header.function(form.type, accessor, [f"const {name} *value"], body)
            first += form.words
