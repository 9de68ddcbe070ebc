"""Writes C identifiers, comments and functions, escaping whatever the program spells."""

import re
from collections.abc import Iterable, Sequence

_KEYWORDS = """
    alignas alignof and and_eq asm assert auto bitand bitor bool break case catch char class
    char8_t char16_t char32_t wchar_t
    co_await co_return co_yield compl complex concept const const_cast consteval constexpr
    constinit continue decltype default delete do double dynamic_cast else enum errno explicit
    export extern false float for friend goto i386 if imaginary inline int linux long
    math_errhandling mutable namespace new noexcept noreturn not not_eq nullptr operator or or_eq
    private protected public register reinterpret_cast requires restrict return short signed sizeof
    static static_assert static_cast stderr stdin stdout struct switch template this thread_local
    throw true try typedef typeid typename typeof typeof_unqual union unix unsigned using virtual
    void volatile while xor xor_eq
"""
"""Those of C and C++, and the macros in lower case that compilers and standard headers define."""

_MACROS = r"I|M_E|[LP]_(?:tmp|c)\w+|[A-Z]{3}[A-Z\d]*|[A-Z][A-Z\d]*_[A-Z\d][A-Z\d_]+|(?:PRI|SCN)\w+"
"""What standard headers' macros look like."""

_RESERVED = re.compile("|".join([*_KEYWORDS.split(), _MACROS, r"u?int\w+_t|tanoak_\w+"]))


class Scope:
    """Gives out distinct identifiers, each as near as may be to the name that is wanted."""

    def __init__(self, taken: Iterable[str] = (), avoided_prefix: str = "tanoak_") -> None:
        self._uses = dict.fromkeys(taken, 1)
        self._avoided_prefix = avoided_prefix

    def name(self, wanted: str) -> str:
        base = re.sub(r"[^A-Za-z0-9]+", "_", wanted).strip("_") or "unnamed"
        base = f"_{base}" if base[0].isdigit() else base
        name = self._allowed(base)
        while name in self._uses:
            self._uses[base] = self._uses.get(base, 1) + 1
            name = self._allowed(f"{base}_{self._uses[base]}")
        self._uses[name] = 1
        return name

    def _allowed(self, name: str) -> str:
        is_reserved = _RESERVED.fullmatch(name) or name.startswith(self._avoided_prefix)
        return f"{name}_" if is_reserved else name


def comment(text: str) -> str:
    """Without stars, backslashes, trigraphs and line ends, a comment cannot end early."""
    return f"/* {re.sub(r'[^ -)+-[^-~]|(?<=[?])[?]', '_', text)} */"


def declare(type: str, name: str) -> str:
    return f"{type}{name}" if type.endswith("*") else f"{type} {name}"


def braces(items: Iterable[object]) -> str:
    return f"{{{', '.join(map(str, items))}}}"


def block(head: str, lines: Iterable[str], tail: str = "") -> list[str]:
    return [f"{head} {{".lstrip(), *(f"    {line}" for line in lines), f"}}{tail}"]


class Header:
    """The two halves of a header: what users read, and the code behind it."""

    def __init__(self, prefix: str) -> None:
        self.prefix = prefix
        self.public: list[str] = []
        self.prototypes: list[str] = []
        self.definitions: list[str] = []
        self._globals = Scope()
        self._tables: dict[tuple[str, tuple[int, ...]], str] = {}

    def name(self, wanted: str) -> str:
        """A new global name."""
        return self._globals.name(f"{self.prefix}_{wanted}")

    def derived_name(self, base: str, suffix: str) -> str:
        """A new global name that extends another."""
        return self._globals.name(f"{base}_{suffix}")

    def scope(self, *taken: str) -> Scope:
        """For members or parameters, which must hide no global name."""
        return Scope(taken, f"{self.prefix}_")

    def table(self, numbers: Iterable[int], type: str = "int") -> str:
        """The name of a constant array. Equal ones are one."""
        key = type, tuple(numbers) or (0,)
        if key not in self._tables:
            self._tables[key] = name = self.name(f"table{len(self._tables)}")
            self.prototypes.append(f"static const {type} {name}[] = {braces(key[1])};")
        return self._tables[key]

    def function(
        self,
        result: str,
        name: str,
        parameters: Sequence[str],
        body: Iterable[str],
        public: bool = True,
    ) -> None:
        head = f"static inline {declare(result, name)}({', '.join(parameters) or 'void'})"
        (self.public if public else self.prototypes).append(f"{head};")
        self.definitions += ["", *block(head, body)]
