"""The order of the folders, and what the package promises."""

import ast
import re
import tomllib
from importlib import import_module
from importlib.util import resolve_name
from pathlib import Path

import pytest
from tanoak import authoring
from tanoak.passes.analysis.components import components

ROOT = Path(__file__).parents[2]

FOLDERS = [
    "diagnostics",
    "dialects",
    "passes",
    "backend",
    "frontend",
    "library",
    "boundary",
    "api",
    "tools",
]

SOURCES = [file for folder in FOLDERS for file in (ROOT / folder).rglob("*.py")]

PUBLIC = {
    "tanoak": """
        CompileError Derivative Tangent checkpoint find_nans grad hessian jacobian jit jvp load move
        nodiff pack prange pullback ravel replaces report_passes rule stop_gradient to_jax to_torch
        tree_map value_and_grad vjp vmap zero
    """,
    "tanoak.authoring": """
        CompileError CompileWarning DerivedTypes Elementwise Emitter Note Symbols Term active_values
        ad adt agg fn interprets lowers new_function parse_module print_module register_derivative
        register_dialect register_rule register_type replaces run_pipeline substitute warn
        written_types
    """,
    "tanoak.testing": "Mismatch Report check_derivatives check_directives check_pass configure_lit",
}


def package_of(file):
    return ".".join(["tanoak", *file.parent.relative_to(ROOT).parts])


def imports_of(file):
    for node in ast.walk(ast.parse(file.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package_of(file))
            yield from (f"{module}.{alias.name}" for alias in node.names)


def test_every_package_is_listed():
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text())
    assert set(settings["tool"]["setuptools"]["packages"]) == {"tanoak", *map(package_of, SOURCES)}


def test_a_folder_imports_only_from_earlier_ones():
    backward = [
        f"{file.relative_to(ROOT)} imports {name}"
        for file in SOURCES
        for allowed in [FOLDERS[: FOLDERS.index(file.relative_to(ROOT).parts[0]) + 1]]
        for name in imports_of(file)
        if name.startswith("tanoak.") and name.split(".")[1] not in allowed
    ]
    assert backward == []


def test_no_modules_import_each_other():
    """Imports inside functions and those for the type checker count too."""
    files = {f"{package_of(file)}.{file.stem}".removesuffix(".__init__"): file for file in SOURCES}

    def imported(module):
        names = imports_of(files[module])
        return {name if name in files else name.rpartition(".")[0] for name in names} & files.keys()

    assert [sorted(each) for each in components(files, imported) if len(each) > 1] == []


@pytest.mark.parametrize("name", PUBLIC)
def test_the_public_names_stay(name):
    module = import_module(name)
    assert sorted(module.__all__) == PUBLIC[name].split()
    callables = [each for each in module.__all__ if callable(getattr(module, each))]
    assert [each for each in callables if not getattr(module, each).__doc__] == []


@pytest.mark.parametrize("name", ["DerivedTypes", "Emitter", "Symbols", "Term"])
def test_the_documented_members_stay(name):
    page = (ROOT / "docs" / "authoring.md").read_text(encoding="utf-8")
    table = page.partition(f"\n| `{name}` |")[2].partition("\n\n")[0]
    members = set(re.findall(r"`\.(\w+)", table))
    kind = getattr(authoring, name)
    assert members and members <= {*dir(kind), *kind.__annotations__}


def test_the_environment_variables_are_listed():
    text = "".join(file.read_text(encoding="utf-8") for file in SOURCES)
    page = (ROOT / "docs" / "reference.md").read_text(encoding="utf-8")
    assert set(re.findall(r'"(TANOAK_[A-Z_]+)"', text)) == set(re.findall(r"TANOAK_\w+", page))


@pytest.mark.parametrize("command", ["opt", "reduce", "run"])
def test_the_flags_are_listed(command):
    flags = import_module(f"tanoak.tools.{command}")._parser()._option_string_actions
    page = (ROOT / "docs" / "commands.md").read_text(encoding="utf-8")
    assert set(flags) - set(re.findall(r"`(-[\w-]+)", page)) == {"-h", "--help"}
