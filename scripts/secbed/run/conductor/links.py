"""Turns the plan's links and their changes into requests to the nodes."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from secbed.plan.model import DirectedShape, Direction, LinkChange, Plan, Shape
from secbed.run.conductor import routing
from secbed.run.conductor.client import NodeClient, gather_or_cancel

Nodes = Mapping[str, NodeClient]

OPEN = Shape(queue=2**24)


def initial(plan: Plan) -> LinkChange:
    shapes = [DirectedShape(source=d.source, target=d.target, shape=d.shape) for d in plan.directions]
    return LinkChange(shapes=shapes, uplinks={name: node.uplink for name, node in plan.nodes.items()})


def by_node(plan: Plan, change: LinkChange) -> dict[str, dict[str, Any]]:
    bodies: dict[str, dict[str, Any]] = {
        node: {"uplink": uplink, "shapes": []} for node, uplink in change.uplinks.items()
    }
    for directed in change.shapes:
        shape = directed.shape.model_dump()
        bodies[directed.source]["shapes"].append((directed.target, "outgoing", shape))
        bodies[directed.target]["shapes"].append((directed.source, "incoming", shape))
    if states := routing.link_states(plan, change):
        for node in plan.nodes:
            bodies.setdefault(node, {"shapes": []})["link_states"] = states
    return bodies


async def install(plan: Plan, nodes: Nodes, watchers: list[str], has_hosts: bool) -> None:
    """Declared links start open, with no delay or loss, so that each can be checked at once.

    `has_hosts` says that nodes can already resolve each other's names.
    """
    peers: dict[str, dict[str, dict[str, Any]]] = defaultdict(dict)
    for direction in plan.directions:
        ends = [
            (direction.source, direction.target, "outgoing"),
            (direction.target, direction.source, "incoming"),
        ]
        for here, there, way in ends:
            blank = {"address": nodes[there].address, "mac": nodes[there].mac, "directions": {}}
            peers[here].setdefault(there, blank)["directions"][way] = {
                "line": direction.seed if direction.line == here else None,
                "contacts": [contact.model_dump() for contact in direction.contacts],
                "caps": [cap.model_dump() for cap in direction.caps] if way == "outgoing" else [],
                "trace": _trace(plan, direction) if way == "outgoing" else None,
            }
    shapes = [
        DirectedShape(source=d.source, target=d.target, shape=_opened(d.shape)) for d in plan.directions
    ]
    settings = by_node(plan, LinkChange(shapes=shapes, uplinks=dict.fromkeys(nodes)))
    hosts = {name: node.address for name, node in nodes.items() if plan.routing or not has_hosts}
    shared, routers = {"hosts": hosts, "watchers": watchers}, routing.settings(plan, nodes)
    limited = plan.limited_nodes
    await gather_or_cancel(
        node.call(
            "links",
            shared
            | {"peers": peers[name], "limited": name in limited, "settings": settings[name]}
            | {"routing": routers.get(name)},
            "setting up links",
        )
        for name, node in nodes.items()
    )


def _opened(shape: Shape) -> Shape:
    """With its rate, which spares each node a run of `tc` when the link gets the rest."""
    return OPEN.model_copy(update={"rate": shape.rate, "queue": shape.queue}) if shape.rate else OPEN


def _trace(plan: Plan, direction: Direction) -> list[float] | None:
    times = plan.traces[direction.trace] if direction.trace else None
    return [time / 1000 / plan.time_scale for time in times] if times else None


async def change(plan: Plan, nodes: Nodes, wanted: LinkChange) -> None:
    await gather_or_cancel(
        nodes[name].call("links/change", body, "shaping links")
        for name, body in by_node(plan, wanted).items()
    )


async def schedule(
    plan: Plan, nodes: Nodes, changes: list[tuple[int, float, LinkChange]], epoch: float | None
) -> None:
    """Sends changes ahead as (step, due time, change). An epoch starts every node's contacts anew."""
    ahead: dict[str, list[dict[str, Any]]] = defaultdict(list)
    for step, due, planned in changes:
        for name, body in by_node(plan, planned).items():
            ahead[name].append(body | {"event": step, "due": due + nodes[name].offset})
    await gather_or_cancel(
        nodes[name].call(
            "links/schedule",
            {"epoch": epoch and epoch + nodes[name].offset, "changes": ahead[name]},
            "scheduling links",
        )
        for name in list(ahead if epoch is None else nodes)
    )
