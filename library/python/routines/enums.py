"""Reads the members of a large enum in one place, or each `elif` on it would repeat its table."""

from ....frontend.registry import shared


def from_table(member, read):
    """What `read` gives for a member. With None, the member's position."""


@shared
def from_shared_table(member, read):
    return from_table(member, read)
