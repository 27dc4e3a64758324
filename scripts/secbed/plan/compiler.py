"""A scenario file with its variants, each of which compiles to a plan."""

import itertools
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from secbed.common import paths
from secbed.common.errors import BadInput, unknown
from secbed.formats.role import Roles
from secbed.formats.scenario import Parameters, Scenario
from secbed.formats.source import Location, Source
from secbed.plan import beside, contacts, controls, figures, params, soak
from secbed.plan.context import Context
from secbed.plan.measures import Measures
from secbed.plan.model import Plan
from secbed.plan.network import Network
from secbed.plan.nodes import Nodes
from secbed.plan.params import Params
from secbed.plan.reach import Reach
from secbed.plan.timeline import Timeline

DEFAULT_SEED = 1


class Experiment:
    def __init__(
        self,
        scenario: str | Path | Source,
        fixed: Params | None = None,
        sweep: Mapping[str, list[Any]] | None = None,
        short: bool = False,
        text: str | None = None,
    ) -> None:
        """With `text`, or as a `Source`, the scenario is one that has not been saved, and `path` is no file."""
        if isinstance(scenario, Source):
            self.path, self.source = Path(scenario.name), scenario
        else:
            self.path = Path(scenario) if text else paths.find("scenario", str(scenario), paths.SCENARIOS)
            self.source = Source.parse(str(scenario), text) if text else Source.read(self.path)
        self.name = self.path.stem
        self.roles = Roles(self.path)
        self.space = params.Space(self.source, fixed or {}, sweep or {}, short)
        self.variants = self.space.variants()

    def default_plan(self, adjustable: bool = False, seed: int = DEFAULT_SEED) -> Plan:
        """The variant that `up` and Compose files play."""
        plan = self._compile(self.space.default, seed, adjustable)
        return plan.model_copy(update={"switched": self._switched(plan)}) if adjustable else plan

    def check(self, seed: int = DEFAULT_SEED) -> list[Plan]:
        """Compiles every variant, so that bad input shows before anything starts."""
        plans = [self.plan(variant, seed) for variant in self.variants]
        body = {key: value for key, value in self.source.data.items() if key not in Parameters.model_fields}
        for name in sorted(self.space.varied - params.used(body)):
            section = "sweep" if name in self.space.declared.sweep else "params"
            raise self.source.error(
                (section, name), f"nothing uses ${name}, so varying it would change nothing"
            )
        if any(plan.switches for plan in plans):
            self.default_plan(adjustable=True)
        return plans

    def warnings(self, plans: Sequence[Plan]) -> list[str]:
        idle = figures.idle(self.scenario(plans[0].params), plans, self.space.values())
        return [*self._unreachable(plans), *(str(self.source.error(at, text)) for at, text in idle)]

    def _unreachable(self, plans: Sequence[Plan]) -> list[str]:
        """The traffic that cannot arrive in these plans, with one warning for each place in the file."""
        found: dict[str, list[Plan]] = {}
        for plan in plans:
            context = Context(
                self.source, self.scenario(plan.params), self.roles, plan.seed, False, plan.params
            )
            findings = Reach(context, Nodes(context, Network(context), 0), plan).findings()
            by_place: dict[Location, list[str]] = {}
            for at, text in findings:
                by_place.setdefault(at, []).append(text)
            said = set()
            for at, (text, *others) in by_place.items():
                if text not in said:
                    said.add(text)
                    more = f" (and {len(others)} more here)" if others else ""
                    found.setdefault(str(self.source.error(at, text + more)), []).append(plan)
        return [
            text
            if len(where) == len(plans)
            else f"{text} (with {params.label({name: where[0].params[name] for name in self.space.sweep})})"
            for text, where in found.items()
        ]

    def plan(self, variant: Params, seed: int) -> Plan:
        try:
            return self._compile(variant, seed)
        except BadInput as error:
            varied = {name: value for name, value in variant.items() if name in self.space.varied}
            if not varied or self._fails_alike(variant, seed, str(error)):
                raise
            raise BadInput(f"{error} (with {params.label(varied)})") from error

    def _fails_alike(self, variant: Params, seed: int, cause: str) -> bool:
        """Whether the sweep is not to blame: the last variant differs from the first in every swept value."""
        if (
            len(self.variants) < 2
            or variant != self.variants[0]
            or self.space.varied - self.space.sweep.keys()
        ):
            return False
        try:
            self._compile(self.variants[-1], seed)
        except BadInput as error:
            return str(error) == cause
        return False

    def _switched(self, plan: Plan) -> list[Plan]:
        """The plan again, for every other position of its switches."""
        declared = self.scenario(plan.params).controls
        offered = {switch.param for switch in plan.switches}
        flips = [
            (index, c.switch, c.off if params.same(plan.params[c.switch], c.on) else c.on)
            for index, c in enumerate(declared)
            if c.switch and c.switch in offered
        ]
        others = []
        for count in range(1, len(flips) + 1):
            for flipped in itertools.combinations(flips, count):
                variant = plan.params | {name: value for _, name, value in flipped}
                others.append(self._compile(variant, plan.seed, adjustable=True))
                if complaint := controls.why_not_switchable(plan, others[-1]):
                    raise self.source.error(("controls", flipped[-1][0], "switch"), complaint)
        return others

    def scenario(self, variant: Params) -> Scenario:
        return self.source.validate(Scenario, params.substitute(self.source, variant))

    def _compile(self, variant: Params, seed: int, adjustable: bool = False) -> Plan:
        scenario = self.scenario(variant)
        context = Context(self.source, scenario, self.roles, seed, adjustable, variant)
        network = Network(context)
        timeline = Timeline(context, network)
        nodes = Nodes(context, network, timeline.round_trip)
        measures = Measures(context)
        steps = timeline.steps(nodes, measures)
        under_test = context.expand(scenario.under_test, ("under_test",))

        expectations = [
            measures.compare(expectation.that, ("expect", index)).model_copy(update={"say": expectation.say})
            for index, expectation in enumerate(scenario.expect)
            if context.applies(expectation.when, ("expect", index))
        ]
        tables, drawn = figures.tables(context, measures), figures.figures(context, measures)
        buttons = controls.buttons(context, timeline, nodes)
        soaking = soak.build(context, timeline, nodes)
        built = {name: nodes.build(name, name in under_test) for name in context.members}
        plan = Plan(
            scenario=self.name,
            title=scenario.title or self.name,
            description=scenario.description,
            params=variant,
            seed=seed,
            adjustable=adjustable,
            warmup=scenario.warmup / scenario.time_scale,
            nodes=built,
            directions=network.directions(),
            steps=steps,
            measures=measures.by_name,
            expectations=expectations,
            notes=[
                note.say
                for index, note in enumerate(scenario.notes)
                if context.applies(note.when, ("notes", index))
            ],
            tables=tables,
            figures=drawn,
            time_scale=scenario.time_scale,
            contact_plan=contacts.write(context, network.planned(), steps) if nodes.reads_contacts else "",
            routing=network.routing,
            announcements=nodes.announcements if nodes.defers_routes else None,
            route_cost=scenario.route_cost,
            traces=network.traces,
            movement=network.radios.movement(),
            places=_places(context),
            attackers=context.expand(scenario.picture.attackers, ("picture", "attackers"))
            or [name for name, member in context.members.items() if member.role.deploy.attacker is True],
            switches=controls.switches(context, variant, self.space.varied),
            buttons=buttons,
            soak=soaking,
        )
        folder = self.path.parent
        return _with_read_files(beside.with_files(plan, context, folder), context, folder.resolve())


def _with_read_files(plan: Plan, context: Context, folder: Path) -> Plan:
    """Those in the scenario's folder count as the first node's, so that they go wherever the scenario goes."""
    read = {Path(os.path.normpath(folder / name)) for name in context.files}
    inside = {path.relative_to(folder).as_posix() for path in read if path.is_relative_to(folder)}
    outside = sorted(str(path) for path in read if not path.is_relative_to(folder))
    plan = plan.model_copy(update={"outside_files": outside})
    if not inside:
        return plan
    name, node = next(iter(plan.nodes.items()))
    first = node.model_copy(update={"files": sorted({*node.files, *inside})})
    return plan.model_copy(update={"nodes": plan.nodes | {name: first}, "folder": str(folder)})


def _places(context: Context) -> dict[str, tuple[float, float]]:
    places, at = context.scenario.picture.places, ("picture", "places")
    for name in places.keys() - context.members.keys():
        raise context.error((*at, name), unknown("node", name, context.members))
    if places and (missing := [name for name in context.members if name not in places]):
        raise context.error(at, f"{missing[0]} has no place; give one to every node or to none")
    return {name: (x, y) for name, (x, y) in places.items()}
