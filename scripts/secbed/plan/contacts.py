"""The contact plan that routers are told, in the syntax of ION's `ionrc` with host names for numbers."""

from secbed import limits, units
from secbed.plan.context import Context
from secbed.plan.model import Direction
from secbed.plan.network import FOR_EVER
from secbed.plan.shapes import FASTEST

# It reaches nodes among the public files, under a name that no node may have.
PUBLISHER, FILE = "conductor", "contacts.ionrc"
# As the value of an action's option, this stands for the plan's lines.
FROM_LINKS = {"from": "links"}
# For actions whose length the timeline leaves to their role.
SPARE_SECONDS = 60


def file(context: Context, planned: list[Direction]) -> str:
    """In the seconds of the clock, since a program knows nothing of `time_scale`."""
    return "\n".join(["# Seconds count from the start of the timeline.", *_lines(context, planned, 1), ""])


def option(context: Context, planned: list[Direction]) -> list[str]:
    """In the scenario's own seconds, as if they had been typed there."""
    return _lines(context, planned, context.scenario.time_scale)


def _lines(context: Context, planned: list[Direction], stretch: float) -> list[str]:
    """Windows that repeat are written out for as long as the timeline can last."""
    horizon = _longest(context)
    lines: list[str] = []
    for direction in planned:
        ends = f"{direction.source} {direction.target} {(direction.shape.rate or FASTEST) / 8 / stretch:.0f}"
        for contact in direction.contacts:
            repeats = int(max(horizon - contact.at, 0) // contact.every) if contact.every else 0
            if len(lines) + repeats >= limits.CONTACTS:
                raise context.error(
                    ("links",),
                    f"written out, the contact plan is past the limit of {limits.CONTACTS} contacts",
                )
            length = min(contact.length * stretch, FOR_EVER)
            for start in (stretch * (contact.at + n * (contact.every or 0)) for n in range(repeats + 1)):
                lines.append(f"a contact +{start:.3f} +{start + length:.3f} {ends}")
    return lines


def _longest(context: Context) -> float:
    events = context.scenario.timeline
    ends = (event.at + (units.guess((event.options or {}).get("for")) or [0])[0] for event in events)
    held = sum(event.within or 0 for event in events)
    return (held + max(ends, default=0)) / context.scenario.time_scale + SPARE_SECONDS
