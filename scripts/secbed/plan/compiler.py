"""A scenario file with its variants, each of which compiles to a plan."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from secbed import paths
from secbed.errors import BadInput, unknown
from secbed.formats.role import Roles
from secbed.formats.scenario import Parameters, Scenario
from secbed.formats.source import Location, Source
from secbed.plan import contacts, params
from secbed.plan.context import Context
from secbed.plan.measures import Measures
from secbed.plan.model import Plan, Table
from secbed.plan.network import Network
from secbed.plan.nodes import Nodes
from secbed.plan.params import Params
from secbed.plan.timeline import Timeline

DEFAULT_SEED = 1


class Experiment:
    def __init__(
        self,
        scenario: str | Path,
        fixed: Params | None = None,
        sweep: Mapping[str, list[Any]] | None = None,
        short: bool = False,
        text: str | None = None,
    ) -> None:
        """With `text`, the scenario is one that has not been saved yet."""
        self.path = Path(scenario) if text else paths.find("scenario", str(scenario), paths.SCENARIOS)
        self.name = self.path.stem
        self.source = Source.parse(str(scenario), text) if text else Source.read(self.path)
        self.roles = Roles(self.path)
        self.space = params.Space(self.source, fixed or {}, sweep or {}, short)
        self.variants = self.space.variants()

    def default_plan(self, adjustable: bool = False) -> Plan:
        """The variant that `up` and Compose files play."""
        return self._compile(self.space.default, DEFAULT_SEED, adjustable)

    def check(self, seed: int = DEFAULT_SEED) -> list[Plan]:
        """Compiles every variant, so that bad input shows before anything starts."""
        plans = [self.plan(variant, seed) for variant in self.variants]
        body = {key: value for key, value in self.source.data.items() if key not in Parameters.model_fields}
        for name in sorted(self.space.varied - params.used(body)):
            section = "sweep" if name in self.space.declared.sweep else "params"
            raise self.source.error(
                (section, name), f"nothing uses ${name}, so varying it would change nothing"
            )
        return plans

    def plan(self, variant: Params, seed: int) -> Plan:
        try:
            return self._compile(variant, seed)
        except BadInput as error:
            varied = {name: value for name, value in variant.items() if name in self.space.varied}
            raise BadInput(f"{error} (with {params.label(varied)})" if varied else str(error)) from error

    def _compile(self, variant: Params, seed: int, adjustable: bool = False) -> Plan:
        scenario = self.source.validate(Scenario, params.substitute(self.source, variant))
        context = Context(self.source, scenario, self.roles, seed, adjustable)
        network = Network(context)
        timeline = Timeline(context, network)
        nodes = Nodes(context, network, timeline.round_trip)
        measures = Measures(context, variant)
        steps = timeline.steps(nodes, measures)
        under_test = context.expand(scenario.under_test, ("under_test",))

        def applies(when: Mapping[str, Any], at: Location) -> bool:
            for name in when.keys() - variant.keys():
                raise context.error((*at, "when", name), unknown("parameter", name, variant))
            return params.matches(variant, when)

        expectations = [
            measures.compare(expectation.that, ("expect", index))
            for index, expectation in enumerate(scenario.expect)
            if applies(expectation.when, ("expect", index))
        ]
        for index, table in enumerate(scenario.tables):
            for name in table.measures:
                measures.find(name, ("tables", index, "measures"))
        built = {name: nodes.build(name, name in under_test) for name in context.members}
        return Plan(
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
                note.say for index, note in enumerate(scenario.notes) if applies(note.when, ("notes", index))
            ],
            tables=[Table(title=table.title, measures=table.measures) for table in scenario.tables],
            contact_plan=contacts.write(context, network.planned(), steps) if nodes.reads_contacts else "",
        )
