"""The scenario format, which docs/reference/scenarios.md describes."""

import math
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Discriminator, Field, Tag, model_validator

from secbed.common import limits, units
from secbed.formats.fields import (
    WRITTEN,
    Arguments,
    Duration,
    Image,
    Name,
    Port,
    Ratio,
    Size,
    Strict,
    Text,
    Texts,
    Versioned,
    listed,
)
from secbed.formats.loss import Loss
from secbed.formats.mobility import Movement
from secbed.formats.role import Measure

UNLIMITED = math.inf

LinkRate = Annotated[
    float,
    Field(allow_inf_nan=True),
    BeforeValidator(lambda value: UNLIMITED if value == "unlimited" else units.parse(value, "bit/s")),
    WRITTEN,
]
ContactLength = Annotated[
    float,
    Field(allow_inf_nan=True),
    BeforeValidator(lambda value: UNLIMITED if value == "unlimited" else units.parse(value, "s")),
    WRITTEN,
]
When = dict[str, Any]
FigureKind = Literal["curve", "bars", "cdf", "time"]
Scale = Literal["linear", "log"]
RouteCost = Literal["cost", "hops", "delay"]

# What else people call each kind of figure.
_KINDS = {"line": "curve", "bar": "bars", "cdf": "cdf", "ecdf": "cdf"} | dict.fromkeys(
    ["series", "timeseries", "time series", "time-series", "time_series"], "time"
)


class Node(Strict):
    role: Text | None = None
    image: Image | None = None
    command: Arguments | None = None
    env: dict[str, Text] = {}
    ready: Arguments | None = None
    metrics: Port | None = None
    measures: dict[Name, Measure] = {}
    options: dict[str, Any] = Field(default={}, alias="with")
    count: int | None = Field(default=None, ge=0)
    uplink: LinkRate = UNLIMITED
    cpus: float | None = Field(default=None, ge=0.01)
    memory: Size | None = None
    pin: int | None = Field(default=None, ge=0)
    machine: int | None = Field(default=None, ge=1)

    @model_validator(mode="after")
    def _check_kind(self) -> Self:
        if not (self.role or self.image or self.command):
            raise ValueError("a node needs a 'role', an 'image' or a 'command'")
        extra = self.model_fields_set & {"command", "env", "ready", "metrics", "measures"}
        if self.role and extra:
            raise ValueError(f"'{min(extra)}' is for a node without a role")
        return self


class LinkSettings(Strict):
    rate: LinkRate | None = None
    delay: Duration | None = None
    jitter: Duration | None = None
    loss: Loss | None = None
    burst: float | None = Field(default=None, ge=1, le=1e6)
    reorder: Ratio | None = None
    reorder_delay: Duration | None = None
    duplicate: Ratio | None = None
    corrupt: Ratio | None = None
    cost: int | None = Field(default=None, ge=1, le=65534)
    mtu: Size | None = None
    queue: Size | None = None
    state: Literal["up", "down"] | None = None


class Contact(Strict):
    at: Duration = 0
    length: ContactLength = Field(alias="for")
    every: Duration | None = None


class Ends(Strict):
    between: Annotated[list[Text], Field(min_length=2, max_length=2)] | None = None
    source: Text | None = Field(default=None, alias="from")
    target: Text | None = Field(default=None, alias="to")


class Link(LinkSettings, Ends):
    line: Texts | None = None
    mesh: Texts | None = None
    star: Texts | None = None
    hub: Text | None = None
    random: Texts | None = None
    degree: float | None = None
    capture: bool = False
    trace: Text | None = None
    contacts: Annotated[list[Contact], BeforeValidator(listed), Field(min_length=1)] | None = None
    planned: Annotated[list[Contact], BeforeValidator(listed)] | None = None


class Moving(LinkSettings, Movement):
    capture: bool = False


def _kind_of_link(data: Any) -> str:
    is_moving = isinstance(data, Moving) or (isinstance(data, dict) and data.keys() & {"moving", "model"})
    return "movement" if is_moving else "links"


# An error about a whole entry starts with its tag.
AnyLink = Annotated[
    Annotated[Link, Tag("links")] | Annotated[Moving, Tag("movement")], Discriminator(_kind_of_link)
]


class Settings(LinkSettings):
    uplink: LinkRate | None = None


class Routing(Strict):
    """How nodes forward IP. Each protocol ignores the other's timer, so that `protocol` can be swept."""

    protocol: Literal["none", "shortest-path", "babel"]
    convergence: Duration = 0.1
    hello: Annotated[Duration, Field(gt=0)] = 4

    @model_validator(mode="before")
    @classmethod
    def _from_text(cls, data: Any) -> Any:
        if data == "dv":
            raise ValueError("this is the routing of IP. For NDN, give each node `with: {routing: dv}`")
        return data if isinstance(data, dict) else {"protocol": data}


class Event(Strict):
    at: Duration
    say: Text | None = None
    node: Texts | None = None
    do: Text | None = None
    options: dict[str, Any] | None = Field(default=None, alias="with")
    label: Name | None = Field(default=None, alias="as")
    spread: Duration = 0  # over which the nodes begin the action, one after another
    unreachable: bool = False  # the action is meant to reach nothing, so `check` does not warn of it
    link: Annotated[Ends, BeforeValidator(lambda v: {"between": v} if isinstance(v, list) else v)] | None = (
        None
    )
    set: Settings | None = None
    partition: list[Texts] | None = None
    heal: Literal[True] | None = None
    until: Text | None = None
    within: Duration | None = None
    when: When = {}


class Expectation(Strict):
    that: Text
    say: Text = ""
    when: When = {}

    @model_validator(mode="before")
    @classmethod
    def _from_text(cls, data: Any) -> Any:
        return data if isinstance(data, dict) else {"that": data}


class Note(Strict):
    say: Text
    when: When = {}


class Derived(Strict):
    """A measure that is worked out from others."""

    formula: Text = Field(alias="is")
    unit: units.Unit | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_text(cls, data: Any) -> Any:
        return data if isinstance(data, dict) else {"is": "" if data is None else data}


class Table(Strict):
    name: Name | None = None
    title: Text = ""
    measures: Texts
    labels: dict[str, Text] = {}


class Figure(Strict):
    name: Name
    kind: Annotated[FigureKind, BeforeValidator(lambda v: _KINDS.get(str(v).lower(), v))] | None = None
    x: Text | None = None
    y: Texts = []
    by: Texts = []
    when: When = {}
    title: Text = ""
    xlabel: Text = ""
    ylabel: Text = ""
    labels: dict[str, Text] = {}
    xscale: Scale | None = None
    yscale: Scale | None = None
    every: Annotated[Duration, Field(gt=0)] | None = None
    marks: bool = True


class Control(Strict):
    """Something that the console offers a visitor: a switch, or a button that starts an action."""

    label: Annotated[Text, Field(min_length=1, max_length=60)]
    switch: Name | None = None
    on: Any = True
    off: Any = False
    node: Texts | None = None
    do: Text | None = None
    options: dict[str, Any] = Field(default={}, alias="with")
    field: Name | None = None
    reply: Texts = []

    @model_validator(mode="after")
    def _check_kind(self) -> Self:
        given = self.model_fields_set - {"label"}
        is_switch = {"switch"} <= given <= {"switch", "on", "off"}
        if not (is_switch or {"node", "do"} <= given <= {"node", "do", "options", "field", "reply"}):
            raise ValueError(
                "a control has either 'switch' (and on, off) or 'node' and 'do' (and with, field, reply)"
            )
        return self


class Picture(Strict):
    """How the console draws the network."""

    places: dict[Name, Annotated[list[float], Field(min_length=2, max_length=2)]] = {}
    attackers: Texts = []


class AdHocAction(Strict):
    """An action outside the timeline."""

    node: Texts
    do: Text
    options: dict[str, Any] = Field(default={}, alias="with")
    label: Name | None = Field(default=None, alias="as")


class Ledger(Strict):
    of: Text
    acknowledged: Annotated[Texts, Field(min_length=1)]
    delivered: Annotated[Texts, Field(min_length=1)]


class Soak(Strict):
    before: list[AdHocAction] = []
    load: list[AdHocAction] = []
    between: list[AdHocAction] = []
    audit: list[AdHocAction] = []
    ledgers: list[Ledger] = []
    expect: Texts = []


class Parameters(Versioned):
    """The part of a scenario that is read before parameters take their values."""

    params: dict[Name, Any] = {}
    sweep: dict[Name, Annotated[list[Any], BeforeValidator(listed), Field(min_length=1)]] = {}
    short: dict[Name, Any] = {}


class Scenario(Parameters):
    title: Text = ""
    description: Text = ""
    warmup: Duration = 0
    time_scale: float = Field(default=1, gt=0)
    under_test: Texts = []
    nodes: dict[Name, Node] = Field(min_length=1)
    links: list[AnyLink] = []
    routing: Routing = Routing(protocol="none")
    next_hops: int | None = Field(default=None, ge=1)  # the most static routes of a node to one prefix
    route_cost: RouteCost = "cost"
    timeline: list[Event] = []
    expect: Annotated[list[Expectation], BeforeValidator(listed)] = []
    notes: list[Note] = []
    measures: dict[Name, Derived] = Field(default={}, max_length=limits.MEASURES)
    figures: Annotated[list[Figure], BeforeValidator(listed)] = Field(default=[], max_length=limits.FIGURES)
    tables: list[Table] = []
    controls: list[Control] = Field(default=[], max_length=limits.CONTROLS)
    picture: Picture = Picture()
    soak: Soak = Soak()
