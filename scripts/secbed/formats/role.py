"""The role format, which docs/reference/roles.md describes."""

import re
from pathlib import Path
from typing import Any, Literal, Self, get_args

from pydantic import model_validator

from secbed.common import paths
from secbed.common.errors import unknown
from secbed.common.units import Unit
from secbed.formats.deployment import Conditional, Deploy, Service, Step
from secbed.formats.fields import Arguments, Duration, Image, Name, Port, Size, Strict, Text, Texts, Versioned
from secbed.formats.source import Source

Reduction = Literal[
    "mean", "min", "max", "sum", "last", "p50", "p90", "p99", "count", "zeros", "per_second",
    "quotient", "ci_low", "ci_high", "increase", "peak",
]  # fmt: skip
OptionType = Literal[
    "text", "texts", "choice", "integer", "number", "flag", "node", "nodes", "file",
    "duration", "timeout", "frequency", "rate", "size", "ratio",
]  # fmt: skip

WATCHED = ("increase", "peak")  # the reductions of a metric, where the others reduce samples
FAULTS = ("kill", "restart", "freeze", "resume")


class Option(Strict):
    type: OptionType
    default: Any = None
    optional: bool = False
    help: Text = ""
    choices: Texts = []
    roles: Texts = []
    direct: bool = False  # the named nodes are reached over IP, and not through relays
    starts_with: Text = ""  # of a text, or of each key of a map
    suffix: Text = ""  # of a file; anything else is one of `choices`
    default_key: Text | None = None  # makes it a map, in which a lone value has this key
    min: Any = None
    max: Any = None
    _owner: str = ""  # the role that declares it

    def is_like(self, other: "Option") -> bool:
        """Whether one may stand in for the other, as a role's own default does for an included one."""
        ours, theirs = {*self.choices}, {*other.choices}
        return self.type == other.type and (ours <= theirs or theirs <= ours)

    def qualified(self, name: str) -> str:
        return f"{self._owner.replace('-', '_')}_{name}"


class Measure(Strict):
    unit: Unit
    reduction: Reduction
    series: Text
    computing: bool = False
    warning: Text = ""  # the advice for a trial in which it is above 0
    help: Text = ""

    @model_validator(mode="before")
    @classmethod
    def _from_shorthand(cls, data: Any) -> Any:
        """`{p50: rtt}` names the reduction and its series."""
        if not isinstance(data, dict) or "reduction" in data:
            return data
        named = [key for key in data if key not in ("unit", "help", "computing", "warning")]
        if len(named) != 1:
            raise ValueError(f"name one of {', '.join(get_args(Reduction))}")
        if named[0] not in get_args(Reduction):
            raise ValueError(unknown("reduction", named[0], get_args(Reduction)))
        if named[0] == "quotient" and str(data["quotient"]).count(" / ") != 1:
            raise ValueError("a quotient names two series, as in 'delivered / sent'")
        rest = {key: value for key, value in data.items() if key != named[0]}
        return rest | {"reduction": named[0], "series": data[named[0]]}


class Program(Strict):
    command: Arguments
    env: dict[str, Text] = {}
    control: bool = True
    ready: Arguments | None = None
    metrics: Port | None = None
    may_finish: bool = False
    when: dict[Name, Texts] = {}  # the values of options under which it runs
    setup: list[Arguments] = []
    footprint: Size = 1e6  # the memory that it adds to a host when idle
    learns_routes: Texts = []  # the schemes whose routes come from neighbours that run it too


class Action(Strict):
    summary: Text = ""
    program: Text | None = None
    command: Arguments | None = None
    deadline: Duration | None = None
    needs: Texts = []
    options: dict[Name, Option] = {}
    measures: dict[Name, Measure] = {}


class ImageChoice(Strict):
    option: Text
    choices: dict[str, Image]


class Role(Versioned):
    summary: Text = ""
    image: Image | ImageChoice | None = None
    include: Texts = []
    relays: bool | Texts = False
    net_admin: bool = False
    ipv6_loopback: bool = False
    announces: Texts = []
    needs: Texts = []
    speaks: Texts = []
    one_way: Texts = []
    options: dict[Name, Option] = {}
    setup: list[Arguments] = []
    setup_deadline: Duration = 60
    programs: dict[Name, Program] = {}
    actions: dict[Name, Action] = {}
    measures: dict[Name, Measure] = {}
    deploy: Deploy = Deploy()
    _testbed_only: str = ""

    @property
    def testbed_only(self) -> str:
        """The role, this or an included one, that runs something and does not say how to deploy it."""
        return self._testbed_only

    def carries(self, scheme: str | None) -> bool:
        """Whether routes to prefixes of this scheme, or of any, may lead through the node."""
        return scheme in self.relays if scheme and isinstance(self.relays, list) else bool(self.relays)

    def after(self, base: "Role") -> Self:
        """This role on top of one that it includes. Where their options clash, the base's gets a longer name."""
        for name in sorted(self.options.keys() & base.options.keys()):
            ours, theirs = self.options[name], base.options[name]
            if ours.is_like(theirs) or not (self._relies_on(name) or base._relies_on(name)):
                continue
            if ours.qualified(name) in base.options:
                return self._renamed(name, ours.qualified(name)).after(base)
            return self.after(base._renamed(name, theirs.qualified(name)))
        merged: dict[str, Any] = {
            key: getattr(base, key) | getattr(self, key)
            for key in ("options", "programs", "actions", "measures")
        }
        # Two included roles may both include a third.
        for key in ("include", "announces", "needs", "speaks", "one_way", "setup"):
            inherited = getattr(base, key)
            merged[key] = inherited + [item for item in getattr(self, key) if item not in inherited]
        merged["net_admin"] = base.net_admin or self.net_admin
        merged["ipv6_loopback"] = base.ipv6_loopback or self.ipv6_loopback
        merged["setup_deadline"] = max(base.setup_deadline, self.setup_deadline)
        if isinstance(base.relays, list) and isinstance(self.relays, list):
            merged["relays"] = base.relays + self.relays
        elif base.relays and "relays" not in self.model_fields_set:
            merged["relays"] = base.relays
        # A choice of image outranks a fixed target, or including a role would lose its choice.
        is_ours = isinstance(self.image, str) and not is_own_image(self.image)
        merged["image"] = (
            base.image if is_ours and isinstance(base.image, ImageChoice) else self.image or base.image
        )
        merged["deploy"] = self.deploy.after(base.deploy)
        role = self.model_copy(update=merged)
        role._testbed_only = self._testbed_only or base._testbed_only
        return role

    def _relies_on(self, name: str) -> bool:
        """Whether its programs cannot do with an option of another kind under this name."""
        is_tested = any(name in p.when or f"{{{name}=" in " ".join(p.command) for p in self.programs.values())
        return is_tested or self.options[name].default_key is not None

    def _renamed(self, old: str, new: str) -> Self:
        placeholder = re.compile(r"(?<!\{)((?:\{\{)*\{)" + re.escape(old) + r"(?=[}.=@<?])")

        def keys(items: dict[str, Any]) -> dict[str, Any]:
            return {new if key == old else key: item for key, item in items.items()}

        def visit(value: Any) -> Any:
            match value:
                case str():
                    return placeholder.sub(rf"\g<1>{new}", value)
                case list():
                    return [visit(item) for item in value]
                case dict():
                    return {key: visit(item) for key, item in value.items()}
                case ImageChoice() if value.option == old:
                    return value.model_copy(update={"option": new})
                case Action() if old in value.options:
                    return value
                case Role() | Program() | Action() | Deploy() | Conditional():
                    changed = {key: visit(item) for key, item in value if key in value.model_fields_set}
                    when = {"when": keys(value.when)} if isinstance(value, Program) else {}
                    return value.model_copy(update=changed | when)
            return value

        renamed: Self = visit(self)
        deploy = renamed.deploy.with_option_renamed(old, new)
        return renamed.model_copy(update={"options": keys(self.options), "deploy": deploy})


def is_own_image(image: str) -> bool:
    """Whether `image` is a user's tag or folder, and not a target of our Dockerfile."""
    return any(sign in image for sign in "./:")


class Roles:
    """The shipped roles, and those in `roles/` beside a scenario."""

    def __init__(self, scenario: Path | None = None) -> None:
        self.files = paths.shipped(paths.CONFIGS / "roles")
        if scenario:
            self.files |= paths.shipped(scenario.parent / "roles")
        self.sources: dict[str, Source] = {}
        self._loaded: dict[str, Role] = {}

    def __getitem__(self, name: str) -> Role:
        if name not in self._loaded:
            self._loaded[name] = self._load(name, ())
        return self._loaded[name]

    def _load(self, name: str, including: tuple[str, ...]) -> Role:
        source = self.sources[name] = Source.read(self.files[name])
        role = source.validate(Role, source.data)
        for option in role.options.values():
            option._owner = name
        if (role.programs or role.setup) and "deploy" not in role.model_fields_set:
            role._testbed_only = name
        role = role.model_copy(
            update={"actions": self._bind_actions(source, role), "deploy": self._deployed(name, role)}
        )
        for other in reversed(role.include):
            if other not in self.files:
                raise source.error(("include",), unknown("role", other, self.files))
            if other in (*including, name):
                raise source.error(("include",), f"the role {other} includes itself")
            role = role.after(self._load(other, (*including, name)))
        return role

    @staticmethod
    def _deployed(name: str, role: Role) -> Deploy:
        """Where `deploy` names no keys or no programs, they are those of a scenario."""
        always: dict[str, list[str]] = {}
        steps = [(f"{name}.setup.{number}", always, step) for number, step in enumerate(role.setup, 1)]
        for label, program in role.programs.items():
            steps += [(f"{label}.{n}", program.when, step) for n, step in enumerate(program.setup, 1)]
        shared = Service.model_fields.keys() & Program.model_fields.keys()
        same = {
            "keys": {label: Step(command=step, when=when) for label, when, step in steps},
            "programs": {
                label: Service.model_construct(**program.model_dump(include=shared))
                for label, program in role.programs.items()
            },
        }
        return role.deploy.model_copy(
            update={key: value for key, value in same.items() if key not in role.deploy.model_fields_set}
        )

    @staticmethod
    def _bind_actions(source: Source, role: Role) -> dict[str, Action]:
        """Gives actions their default program before an including role adds later ones."""
        for name in role.actions:
            if name in FAULTS:
                raise source.error(("actions", name), f"'{name}' is a fault; give the action another name")
        last = next(reversed(role.programs), None)
        return {
            name: action.model_copy(update={"program": action.program or last})
            for name, action in role.actions.items()
        }
