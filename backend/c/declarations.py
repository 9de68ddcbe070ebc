"""The C types declared so far, and what the writer of each kind of type needs."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable

from xdsl.ir import Attribute

from ...dialects import core
from ...dialects.leaves import Leaves
from ...dialects.symbols import Symbols
from ...passes.source.derive_types.derived import short_name
from .forms import Form
from .text import Header, comment, declare

Body = Iterable[str]

_NAME_LENGTH = 100


class Declarations(ABC):
    def __init__(self, symbols: Symbols, header: Header) -> None:
        self.symbols, self.header = symbols, header
        self.leaves = Leaves(symbols)
        self.later: list[Callable[[], None]] = []
        """Writers of functions whose parameters may have types that are not declared yet."""
        self._forms: dict[Attribute, Form] = {}

    def has_pointers(self, type: Attribute) -> bool:
        return any(core.is_pointer(leaf.type) for leaf in self.leaves.of(type))

    def of(self, type: Attribute) -> Form:
        if type not in self._forms:
            self._forms[type] = self._declare(type)
        return self._forms[type]

    def finish(self) -> None:
        while self.later:
            self.later.pop(0)()

    @abstractmethod
    def _declare(self, type: Attribute) -> Form: ...

    def start(self, type: Attribute) -> str:
        """Open a type's paragraph, and give its name."""
        self.header.public += ["", comment(str(type))]
        return self.header.name(short_name(type).replace("?x", "Nx")[:_NAME_LENGTH])

    def form(
        self, type: Attribute, c_type: str, pack: Body, unpack: Body, retain: Body, release: Body
    ) -> Form:
        """Define a type's functions. Each body works on `value`."""
        header, words = self.header, len(self.leaves.of(type))
        jobs = ["pack", "unpack"] * bool(words) + ["retain", "release"] * self.has_pointers(type)
        form = Form(c_type, words, *(header.derived_name(c_type, job) for job in jobs))
        if form.pack and form.unpack:
            inputs = ["tanoak_packer *packer", declare(c_type, "const *value"), "char *row"]
            header.function(
                "void", form.pack, [*inputs, "const int *at"], ["(void)packer;", *pack], False
            )
            inputs = [declare(c_type, "*value"), "const char *row", "const int *at"]
            header.function("void", form.unpack, inputs, unpack, False)
        if form.retain and form.release:
            value = [declare(c_type, "value")]
            header.function(c_type, form.retain, value, [*retain, "return value;"])
            header.function("void", form.release, value, release)
        return form
