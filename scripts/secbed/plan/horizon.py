"""How long a timeline can last, which is known before its links are."""

from collections.abc import Mapping
from typing import Any

from secbed.formats.role import Action
from secbed.plan import options
from secbed.plan.context import Context

ACTION_GRACE = 60
WAITS = ("for", "timeout")


def deadline(action: Action, values: Mapping[str, Any]) -> float:
    waits = [values.get(key) for key in WAITS]
    expected = sum(wait for wait in waits if isinstance(wait, float))
    return max(action.deadline or 0, expected + ACTION_GRACE)


def of(context: Context) -> float:
    """In played seconds, if every `until` and every action takes all the time that it may."""
    scale = context.scenario.time_scale
    held, end = 0.0, max(context.scenario.warmup / scale, ACTION_GRACE)
    for index, event in enumerate(context.scenario.timeline):
        at = ("timeline", index)
        if not context.applies(event.when, at):
            continue
        held += (event.within or 0) / scale
        last = (event.at + event.spread) / scale
        end = max(end, last)
        nodes = context.expand(event.node or [], (*at, "node"))
        for group in dict.fromkeys(context.members[node].group for node in nodes):
            if action := context.role_of(group).actions.get(event.do or ""):
                # Neighbours are not known yet.
                waits = {key: option for key, option in action.options.items() if key in WAITS}
                given = {key: value for key, value in (event.options or {}).items() if key in waits}
                values = options.resolve(context, waits, given, at, 0)
                end = max(end, last + deadline(action, values))
    return held + end
