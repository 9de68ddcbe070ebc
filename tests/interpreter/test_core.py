"""The `core` ops, and the rules of core form that the interpreter enforces."""

import math

import pytest
from running import module_of
from tanoak.backend.interpreter import InternalError, Interpreter


def result_of(body):
    text = f"""func.func @f() -> f64 {{
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %c2 = arith.constant 2 : index
      %x = arith.constant 1.5 : f64
      %a = core.alloc %c2 of <f64>
      {body}
      func.return %r : f64
    }}"""
    return Interpreter(module_of(text)).call("f", [])[0]


READ = "%r = core.load %b[%c1] slot 0 of <f64> : f64"
SHARING = """
    core.store %x, %a[%c1] slot 0 of <f64> : f64
    %pair = core.record 3 (%c2, %a, %a : index, !core.ref, !core.ref) of <const index, ref, ref>
    %twin = core.{kind}(%pair) : (!core.ref) -> !core.ref
    %first = core.load %twin slot 0 of <ref, ref> : !core.ref
    %b = core.load %twin slot 1 of <ref, ref> : !core.ref
    core.accumulate %first, %a : !core.ref, !core.ref
"""


def test_zeros_share_only_when_asked():
    assert result_of(SHARING.format(kind="zeros") + READ) == 0
    assert result_of(SHARING.format(kind="shared_zeros") + READ) == 1.5


@pytest.mark.parametrize(("flag", "expected"), [("", 3.0), ("shared", 1.5)])
def test_accumulate_adds_a_repeated_pair_once_if_shared(flag, expected):
    body = f"""
        core.store %x, %a[%c1] slot 0 of <f64> : f64
        %b = core.zeros(%a) : (!core.ref) -> !core.ref
        core.accumulate {flag} %b, %b, %a, %a : !core.ref, !core.ref, !core.ref, !core.ref
    """
    assert result_of(body + READ) == expected


def test_accumulate_refuses_other_sizes():
    body = "%b = core.alloc %c1 of <f64>\n core.accumulate %b, %a : !core.ref, !core.ref\n"
    with pytest.raises(ValueError, match="other constructors or sizes"):
        result_of(body + READ)


def test_clones_alias_as_the_originals_do():
    body = """
        %copy, %b = core.clone(%a, %a) : (!core.ref, !core.ref) -> (!core.ref, !core.ref)
        core.store %x, %copy[%c1] slot 0 of <f64> : f64
    """
    assert result_of(body + READ) == 1.5
    assert result_of(body + READ.replace("%b", "%a")) == 0


@pytest.mark.parametrize(("flag", "expected"), [("", math.nan), ("strong", 1.5 + 3 * 5)])
def test_matmul_adds_onto_its_target(flag, expected):
    body = f"""
        %u = core.constant dense<[0.0, 3.0]> : tensor<2xf64>
        %v = core.alloc %c2 of <f64>
        %infinity = arith.constant 0x7FF0000000000000 : f64
        %five = arith.constant 5.0 : f64
        core.store %infinity, %v[%c0] slot 0 of <f64> : f64
        core.store %five, %v[%c1] slot 0 of <f64> : f64
        core.store %x, %a[%c1] slot 0 of <f64> : f64
        core.matmul {flag} [%c1, %c1, %c2] (%a, %c1, %c0, %c0) (%u, %c0, %c0, %c1)
            (%v, %c0, %c1, %c0) : f64
    """
    assert result_of(body + READ.replace("%b", "%a")) == pytest.approx(expected, nan_ok=True)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("%b = core.alloc %c2 of <f64> uninitialized", "read before it is written"),
        ("%b = core.alloc %c1 of <f64>", "element 1 is outside an object of 1"),
        ("%b = core.alloc %c2 of <f64, f64>", "has #core.layout<f64, f64>, not"),
        ("%b = core.null : !core.ref", "null reference"),
        (
            "%b = core.freeze %a\n core.store %x, %a[%c0] slot 0 of <f64> : f64",
            "frozen object is written",
        ),
        (
            """%b = core.alloc %c2 of <f64>
            %early = core.load %b[%c0] slot 0 of <f64> : f64
            core.store %x, %b[%c0] slot 0 of <f64> first : f64""",
            "not the first access",
        ),
        ('%t = core.new_tape\n %b = core.pop %t "s" : !core.ref', "the tape is empty"),
        (
            """%t = core.new_tape
            core.push %t "other" (%a : !core.ref)
            %b = core.pop %t "s" : !core.ref""",
            'from site "other", not "s"',
        ),
    ],
)
def test_broken_rules_are_internal_errors(body, message):
    with pytest.raises(InternalError, match=rf":\d+:\d+: error: internal error .*{message}"):
        result_of(f"{body}\n{READ}")
