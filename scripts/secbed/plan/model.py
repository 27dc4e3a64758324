"""The plan of one trial, with nothing left to look up. Quantities are in base units.

Results store it, so a new field needs a default.
"""

import re
from collections.abc import Callable
from typing import Annotated, Any, Literal, NamedTuple, TypeVar

from pydantic import BaseModel, ConfigDict, Field

from secbed.common.units import Unit
from secbed.formats.role import Reduction
from secbed.formats.scenario import FigureKind, RouteCost, Scale

ETHERNET_HEADER = 14
VXLAN_HEADERS = 50
ANY_SCHEME = "*"
# Not where `{{` stands for a brace.
_ROUTE = re.compile(r"(?<!\{)(?:\{\{)*\{route\[(.+?)\]")

Operator = Literal["<", "<=", "==", "!=", ">=", ">"]


Kind = TypeVar("Kind")


class Frozen(BaseModel):
    model_config = ConfigDict(frozen=True)


class Route(NamedTuple):
    prefix: str
    via: str
    cost: int


class Announcements(Frozen):
    """With the links, all that routes follow from."""

    prefixes: dict[str, list[str]]  # by node
    relays: dict[str, list[str]]  # by scheme
    next_hops: int | None = None


class Command(Frozen):
    """A program's arguments and environment, as format strings that are filled once the node has started.

    They may have `{address}`. An argument with fields of `{route[SCHEME]}` stands for one for each route.
    """

    argv: list[str]
    env: dict[str, str] = {}
    net_admin: bool = False
    as_image: bool = False  # follows the entrypoint of a user's image, or is its command if empty

    def at(self, address: str, routes: Callable[[str], list[Route]] = lambda _: []) -> dict[str, Any]:
        argv: list[str] = []
        for argument in self.argv:
            if found := _ROUTE.search(argument):
                argv += (argument.format(address=address, route={found[1]: r}) for r in routes(found[1]))
            else:
                argv.append(argument.format(address=address))
        return {
            "argv": argv,
            "env": {name: value.format(address=address) for name, value in self.env.items()},
            "net_admin": self.net_admin,
            "as_image": self.as_image,
        }


class Program(Frozen):
    name: str
    command: Command
    control: bool
    ready: Command | None
    metrics: int | None = None
    may_finish: bool = False
    footprint: float = 1e6


class Watch(Frozen):
    """A Prometheus metric that a measure follows."""

    series: str
    metric: str
    labels: list[str]
    counter: bool


class Node(Frozen):
    role: str
    image: str  # a target of the Dockerfile
    own_image: str | None = None  # or else a user's image, or the absolute path of a folder to build
    machine: int | None = None
    setup: list[Command]
    setup_deadline: float
    programs: list[Program]
    watches: list[Watch]
    keeps_sweep_folder: bool
    net_admin: bool
    ipv6_loopback: bool = False
    uplink: float | None
    cpus: float | None
    memory: int | None
    pin: int | None
    under_test: bool
    files: list[str] = []  # what its commands name with `{here}`, from the plan's `folder`


class Bursts(Frozen):
    """A Gilbert-Elliott model: the chances of entering and leaving the bad state, and each state's loss."""

    p: float
    r: float
    bad: float
    good: float


class Shape(Frozen):
    rate: float | None = None
    queue: int = 0
    delay: float = 0
    jitter: float = 0
    loss: float = 0  # in the long run, if it comes in bursts
    bursts: Bursts | None = None
    reorder: float = 0
    reorder_delay: float = 0
    duplicate: float = 0
    corrupt: float = 0
    traced: bool = False  # calibration opens a link without its trace
    cost: int = 1
    mtu: int = 1500
    up: bool = True


class Contact(Frozen):
    at: float
    length: float
    every: float | None


class Cap(Frozen):
    """A time in which distance holds a link below its rate."""

    at: float
    length: float
    rate: float


class Movement(Frozen):
    """For pictures. Its links are among the plan's directions."""

    tracks: dict[str, list[tuple[float, float, float]]]  # time, x and y in metres, from 0 to the same end
    ranges: dict[str, float]
    distances: list[str] = []  # the parameters in which 50m is metres, not minutes


class DirectedShape(Frozen):
    source: str
    target: str
    shape: Shape


class Direction(DirectedShape):
    contacts: list[Contact]
    line: str | None  # the node that runs its delay line
    seed: int
    capture: bool = False
    trace: str | None = None  # one of the plan's `traces`
    radio: bool = False  # whether movement makes its contacts
    caps: list[Cap] = []


class Routing(Frozen):
    protocol: Literal["shortest-path", "babel"]
    convergence: float
    hello: float


class Call(Frozen):
    node: str
    seed: int
    options: dict[str, Any]
    program: str | None
    command: Command | None
    after: float = 0  # the action's own time


class Act(Frozen):
    kind: Literal["act"] = "act"
    id: str
    action: str
    calls: list[Call]
    deadline: float


class Fault(Frozen):
    kind: Literal["fault"] = "fault"
    fault: str
    nodes: list[str]
    program: str | None


class LinkChange(Frozen):
    kind: Literal["links"] = "links"
    shapes: list[DirectedShape]
    uplinks: dict[str, float | None]  # of every node that the change touches


class Comparison(Frozen):
    """Each side is a measure's name or a number."""

    text: str
    left: str | float
    operator: Operator
    right: str | float
    say: str = ""  # what it means, in words

    @property
    def measures(self) -> list[str]:
        return [side for side in (self.left, self.right) if isinstance(side, str)]


class Until(Frozen):
    kind: Literal["until"] = "until"
    condition: Comparison
    within: float


class Step(Frozen):
    at: float
    text: str
    say: str | None
    effect: Annotated[Act | Fault | LinkChange | Until, Field(discriminator="kind")] | None


class Operation(Frozen):
    """Replaces the last `count` values of a formula with one."""

    operator: Literal["+", "-", "*", "/", "sum", "mean", "min", "max"]
    count: int = 2
    text: str = ""  # the divisor or the aggregate as written, to say why there is no value


class Measure(Frozen):
    unit: Unit
    reduction: Reduction | Literal["formula"]
    series: str  # or the formula as written
    action: str | None = None
    nodes: list[str] = []
    routine: bool = False  # one that every node has, and tables leave out unless it is asked for
    computing: bool = False  # the speed of the host, which `time_scale` does not change
    warning: str = ""  # the advice for a trial in which it is above 0
    formula: list["Term"] = []  # in postfix order
    time_power: int = 0  # of a formula: the power of `time_scale` that gives its value in the story

    @property
    def story_power(self) -> int:
        if self.reduction == "formula" or self.computing:
            return self.time_power
        return {"s": 1, "s/B": 1, "bit/s": -1, "1/s": -1}.get(self.unit, 0)


class Operand(Frozen):
    name: str
    measure: Measure


Term = float | Operand | Operation
Measure.model_rebuild()


class Table(Frozen):
    title: str
    measures: list[str]
    name: str = ""
    labels: dict[str, str] = {}


class Figure(Frozen):
    """A variant's plan has the figures that the variant appears in."""

    name: str
    kind: FigureKind
    x: str | None = None  # a parameter, or else a measure
    x_is_measure: bool = False
    y: list[str]
    by: list[str] = []
    sampled: dict[str, Measure] = {}  # for a CDF or a time series, what each of `y` stands for
    title: str = ""
    xlabel: str = ""
    ylabel: str = ""
    labels: dict[str, str] = {}
    xscale: Scale | None = None
    yscale: Scale | None = None
    every: float | None = None  # in the story's seconds
    marks: bool = True

    @property
    def measures(self) -> list[str]:
        """Those of the plan's measures that it draws with intervals."""
        return [] if self.sampled else [*([self.x] if self.x and self.x_is_measure else []), *self.y]


class Switch(Frozen):
    label: str
    param: str
    is_on: bool


class Button(Frozen):
    label: str
    act: Act
    field: str | None  # the option that a visitor types
    reply: dict[str, Measure]


class Ledger(Frozen):
    """Whatever some actions acknowledge, others must deliver once."""

    of: str
    acknowledged: list[str]
    delivered: list[str]


class Soak(Frozen):
    """What `secbed soak` does beside the timeline. Its measures span the whole soak."""

    before: list[Act] = []
    load: list[Act] = []
    between: list[Act] = []
    audit: list[Act] = []
    measures: dict[str, Measure] = {}
    ledgers: list[Ledger] = []
    invariants: list[Comparison] = []
    duration: float = 0  # of the faults. Only a plan that is to be soaked has one

    @property
    def acts(self) -> list[Act]:
        return [*self.before, *self.load, *self.between, *self.audit]


class Plan(Frozen):
    scenario: str
    title: str
    description: str
    params: dict[str, Any]
    seed: int
    warmup: float
    nodes: dict[str, Node]
    directions: list[Direction]
    steps: list[Step]
    measures: dict[str, Measure]
    expectations: list[Comparison]
    notes: list[str]
    tables: list[Table]
    figures: list[Figure] = []
    time_scale: float = 1
    folder: str = ""  # the scenario's, on the host, if a node has `files`
    contact_plan: str = ""  # the text of `{contacts}`, if a role reads it
    routing: Routing | None = None  # of IP
    announcements: Announcements | None = None  # if commands leave their routes to be filled
    route_cost: RouteCost = "cost"
    traces: dict[str, list[int]] = {}  # Mahimahi's delivery times, in the story's milliseconds
    outside_files: list[str] = []  # read to make the plan, and not in its `folder`
    movement: Movement | None = None

    adjustable: bool = False  # every link is ready for any change by hand
    places: dict[str, tuple[float, float]] = {}  # of every node or of none; x goes right and y down
    attackers: list[str] = []
    switches: list[Switch] = []
    buttons: list[Button] = []
    switched: list["Plan"] = []  # one for every other position of the switches
    soak: Soak = Soak()

    @property
    def pairs(self) -> list[tuple[str, str]]:
        return sorted({(min(d.source, d.target), max(d.source, d.target)) for d in self.directions})

    @property
    def blocks(self) -> dict[int, list[str]]:
        """The nodes of each machine that has any."""
        found: dict[int, list[str]] = {}
        for name, node in self.nodes.items():
            found.setdefault(node.machine or 1, []).append(name)
        return found

    @property
    def all_shapes(self) -> list[DirectedShape]:
        """Every shape that a direction has at some time."""
        changes = self.effects(LinkChange)
        return [*self.directions, *(shape for change in changes for shape in change.shapes)]

    @property
    def limited_nodes(self) -> set[str]:
        """Those whose sending a rate limits at some time."""
        changes = self.effects(LinkChange)
        return (
            {name for name, node in self.nodes.items() if node.uplink or self.adjustable}
            | {name for change in changes for name, uplink in change.uplinks.items() if uplink}
            | {directed.source for directed in self.all_shapes if directed.shape.rate}
            | {direction.source for direction in self.directions if direction.caps}
        )

    @property
    def mtu(self) -> int:
        """Of `lab`, on which each link is a tunnel if nodes forward IP."""
        largest = max([1500, *(directed.shape.mtu for directed in self.all_shapes)])
        return largest + (VXLAN_HEADERS if self.routing else 0)

    @property
    def longest_delay(self) -> float:
        return max((direction.shape.delay for direction in self.directions), default=0)

    @property
    def commands(self) -> list[Command]:
        acts = self.effects(Act)
        acts += [*(button.act for button in self.buttons), *self.soak.acts]
        commands = [call.command for act in acts for call in act.calls]
        for node in self.nodes.values():
            commands += [
                *node.setup,
                *(c for program in node.programs for c in (program.command, program.ready)),
            ]
        return [*filter(None, commands), *(command for other in self.switched for command in other.commands)]

    @property
    def executables(self) -> set[str]:
        routers = {"babeld"} if self.routing and self.routing.protocol == "babel" else set()
        return {command.argv[0] for command in self.commands if command.argv} | routers

    def effects(self, kind: type[Kind]) -> list[Kind]:
        return [step.effect for step in self.steps if isinstance(step.effect, kind)]

    def is_ever_frozen(self, node: str) -> bool:
        faults = self.effects(Fault)
        return any(fault.fault == "freeze" and node in fault.nodes for fault in faults)
