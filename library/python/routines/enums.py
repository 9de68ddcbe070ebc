"""Table look-ups for enums. Those of a large enum share one function, and so one table."""

from ....frontend.registry import shared


def from_table(member, read):
    """What `read` gives for a member. With None, the member's position."""


@shared
def from_shared_table(member, read):
    return from_table(member, read)
