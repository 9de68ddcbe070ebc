"""The header of a module: its types, and a wrapper that packs each public function's frame."""

import ctypes
import json
from hashlib import sha256
from pathlib import Path
from string import Template

from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp, i32
from xdsl.ir import Attribute

from ...diagnostics import warn
from ...dialects import core
from ...dialects.leaves import UnsupportedType
from ...dialects.rows import row_of
from ...dialects.symbols import Symbols, TypeDeclaration, declared_type, is_private
from ...passes.support.source_view import signature_of, source_names
from ..layout import Kind, descriptor_words
from ..library import FAULTS
from ..state import State, Status
from . import forms
from .forms import Part
from .text import Header, comment, declare
from .types import Types

_INCLUDES = ("stdbool", "stdint", "stdio", "stdlib", "string", "unistd")
_DIGEST = "@digest@"

_PREAMBLE = """\
/* Written by `tanoak-opt -t header`. Link with the output of `-t object`, and with -lm -pthread.

   Functions and accessors borrow their arguments, and constructors take theirs over. Release what
   a function or a constructor gives; retain what an accessor gives, to keep it. A constructor that
   fails gives a value that every function refuses. An accessor of another constructor aborts. */"""


class Interface:
    """Takes a module that has been through `derive-types`.

    The names of the object's symbols end in a digest of the header, so that an object does not link
    with the header of another module.
    """

    def __init__(self, module: ModuleOp, prefix: str) -> None:
        self._header = Header(prefix)
        self._types = Types(symbols := Symbols(module), self._header)
        public = [op for op in symbols.functions() if not op.is_declaration and not is_private(op)]
        names = {op: self._header.name(op.sym_name.data) for op in public if self._fits(op)}
        for op in module.ops:
            if isinstance(op, TypeDeclaration) and not op.type_parameters:
                self._declare_if_possible(declared_type(op))
        for signature in map(signature_of, names):
            for type in (*signature.inputs, *signature.outputs):
                self._types.of(type)
        self._types.finish()
        self._site = f"tanoak_{prefix}_site"
        self._header.prototypes.append(f"const char *{self._site}_{_DIGEST}(int64_t site);")
        entries = {op.sym_name.data: self._wrap(op, name) for op, name in names.items()}
        text = self._text()
        digest = sha256(text.encode()).hexdigest()[:8]
        self.text = text.replace(_DIGEST, digest)
        self.site_symbol = f"{self._site}_{digest}"
        """The function that gives the start of the message of each place that may fail."""
        self.entry_symbols = {name: f"{entry}_{digest}" for name, entry in entries.items()}

    def _fits(self, function: func.FuncOp) -> bool:
        signature = signature_of(function)
        try:
            self._types.require_form([*signature.inputs, *signature.outputs])
        except UnsupportedType as error:
            warn(function, f"@{function.sym_name.data} is not exported: {error}")
            return False
        return True

    def _declare_if_possible(self, type: Attribute) -> None:
        try:
            self._types.require_form([type])
        except UnsupportedType:
            return  # No exported function needs it.
        self._types.of(type)

    def _wrap(self, function: func.FuncOp, name: str) -> str:
        """Write a function's wrapper, and give the name of the entry point that it calls."""
        header, types, signature = self._header, self._types, signature_of(function)
        scope, outputs = header.scope(*forms.LOCALS), signature.outputs.data
        inputs = [
            Part(types.of(type), scope.name(source_name or str(n)))
            for n, (type, source_name) in enumerate(
                zip(signature.inputs, source_names(function), strict=True)
            )
        ]
        results = [
            Part(types.of(type), "*" + scope.name(f"result{n}" if len(outputs) > 1 else "result"))
            for n, type in enumerate(outputs)
        ]
        leaves = [leaf for type in (*signature.inputs, *outputs) for leaf in types.leaves.of(type)]
        row, first = row_of(leaf.type for leaf in leaves), sum(part.form.words for part in inputs)
        at = header.table(row.offsets) if leaves else ""
        taken, given = (
            header.table([*(row.offsets[n] for n in words if leaves[n].type == core.ref), -1])
            for words in (range(first), range(first, len(leaves)))
        )
        entry = f"tanoak_entry_{name}"
        header.prototypes.append(f"int32_t {entry}_{_DIGEST}(void *state, void *frame);")
        symbols = f"{entry}_{_DIGEST}, {self._site}_{_DIGEST}"
        body = [
            f"union {{ char row[{row.size + 1}]; long double aligned; }} frame = {{{{0}}}};",
            f"tanoak_view views[{1 + sum(leaf.type == core.ref for leaf in leaves[:first])}];",
            "tanoak_packer packer[] = {{TANOAK_OK, NULL, views, 0}};",
            *(f"(void){part.name};" for part in inputs if not part.form.words),
            *forms.pack(inputs, "frame.row", at),
            "tanoak_status status =",
            f"    tanoak_call(context, packer, {symbols}, frame.row, {taken}, {given});",
            "if (status != TANOAK_OK) return status;",
            *(f"memset({part.name[1:]}, 0, sizeof {part.name});" for part in results),
            *forms.unpack(results, "frame.row", at, first),
            "return TANOAK_OK;",
        ]
        header.public += ["", comment(f"@{function.sym_name.data} : {signature}")]
        parameters = [declare("tanoak_context *", "context"), *map(str, [*inputs, *results])]
        header.function("tanoak_status", name, parameters, body)
        return entry

    def _text(self) -> str:
        header, guard = self._header, f"TANOAK_HEADER_{_DIGEST}"
        paragraphs = [
            [_PREAMBLE, f"#ifndef {guard}", f"#define {guard}"],
            [f"#include <{name}.h>" for name in _INCLUDES],
            ["#ifdef __cplusplus", 'extern "C" {', "#endif"],
            [_fixed_text("common.h")],
            ["/* ---- The program ---- */", *header.public],
            [_fixed_text("runtime.h")],
            [*header.prototypes, *header.definitions],
            ["#ifdef __cplusplus", "}", "#endif", "#endif\n"],
        ]
        return "\n\n".join(map("\n".join, paragraphs))


def _fixed_text(file: str) -> str:
    """A part that all headers share, with the runtime's numbers filled in."""
    words = {name: getattr(State, name).offset // 8 for name, *_ in State._fields_}
    text = Template(Path(__file__).with_name(file).read_text(encoding="utf-8").rstrip())
    return text.substitute(
        words,
        state_words=ctypes.sizeof(State) // 8,
        out_of_memory=int(Status.OUT_OF_MEMORY),
        faults=", ".join(json.dumps(FAULTS.get(status, ("", ""))[1]) for status in Status),
        code_points=", ".join(map(str, descriptor_words(core.Layout.scalar(i32), Kind.ARRAY))),
    )
