"""Lists the lines of a program that run in CPython."""

from collections.abc import Sequence

from ..frontend.callbacks import Callback


def explanation(callbacks: Sequence[Callback]) -> str:
    """A line for each place, with its source text below. It is empty if there are none."""
    remarks = dict.fromkeys((each.caller.position, _remark(each)) for each in callbacks)
    return "\n".join(
        line
        for position, remark in sorted(remarks)
        for line in (f"{position}: {remark}", *position.excerpt()[:1])
    )


def _remark(callback: Callback) -> str:
    remark = f"{callback.subject.name} runs in CPython"
    if cause := callback.subject.cause:
        is_elsewhere = cause.position != callback.subject.position
        remark += f" ({f'{cause.position}: ' * is_elsewhere}{cause.message})"
    if not callback.outcomes:
        remark += "; until it has run, nothing is known of the lines that use its result"
    return remark
