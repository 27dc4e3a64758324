"""Each kind of part of the published results: what it asks of the evidence, and the Markdown that it gives."""

import re
from dataclasses import dataclass, field, replace
from pathlib import Path

from secbed.common import paths
from secbed.common.errors import BadInput, unknown
from secbed.formats import study
from secbed.plan import params
from secbed.plan.compiler import DEFAULT_SEED, Experiment
from secbed.results import plots, tables
from secbed.results.plots import Played, Plot
from secbed.results.summary import Summary, Variant, estimate
from secbed.run.engines import choice
from secbed.run.runner import Method, Runner
from secbed.study import bench, reproduce
from secbed.study.evidence import Evidence
from secbed.study.peers import Missing
from secbed.study.published import cells
from secbed.study.readings import FEWEST_VALID, Measured
from secbed.study.soak import command as soak
from secbed.study.soak.verdict import Findings

SOAK = "30min"
NOT_MEASURED = "not measured"


@dataclass(frozen=True)
class Judged:
    """A claim or a benchmark."""

    name: str
    measured: Measured | None
    bound: str
    verdict: str
    remark: str
    beside: str  # the paper's figure, or the peer


@dataclass
class Content:
    title: str
    blocks: list[str | Plot] = field(default_factory=list)
    judged: list[Judged] = field(default_factory=list)


def content(part: study.Part, file: Path, evidence: Evidence) -> Content:
    try:
        versions = [evidence.peer(name, peer, file) for name, peer in part.peers.items()]
    except Missing as cause:
        versions = [f"a peer that is {NOT_MEASURED}: {cause}"]
    kind = _paper if part.paper else _suite if part.suite else _scenario if part.scenario else _soak
    made = kind(part, file, evidence)
    made.blocks[1:1] = [f"Beside {cells.escape(', '.join(versions))}."] if versions else []
    made.blocks.insert(0, part.text.strip())
    return replace(made, title=part.title or made.title)


def _paper(part: study.Part, file: Path, evidence: Evidence) -> Content:
    path = paths.find("paper", paths.beside(file, str(part.paper)), reproduce.PAPERS)
    paper = reproduce.Reproduction(path, reproduce.Request(False, None, {}, None, DEFAULT_SEED))
    for name, runner in paper.runners.items():
        if runner.method.repeat < FEWEST_VALID:
            raise BadInput(f"{path}: {name} needs a repeat of at least {FEWEST_VALID} to be published")
    shown: list[str | Plot] = []
    for figure, _, name in (each.partition("/") for each in part.show):
        if figure not in paper.runners:
            raise BadInput(f"{file}: {unknown('figure', figure, paper.runners)}")
        shown += [
            replace(block, name=f"{paper.name}-{figure}-{name}") if isinstance(block, Plot) else block
            for block in _shown(paper.runners[figure], [name], file, evidence)
        ]
    outcome, judged = paper.run(evidence), []
    for found in outcome.findings:
        remarks = found.remarks if found.verdict == "not tested" else found.remarks[:1]
        remarks = remarks if found.verdict.startswith("not") else []
        if cause := outcome.failures.get(found.figure or ""):
            remarks = [*remarks, cause]
        if outcome.figures.get(found.figure or "") is False:
            remarks = [*remarks, "an expectation of its scenario failed"]
        judged.append(
            Judged(found.claim, found.ours, found.bound, found.verdict, _brief(remarks), found.paper)
        )
    blocks = [
        f"`secbed reproduce {paper.name}`",
        table(judged, "Claim", "Paper", "Holds if"),
        _list(outcome.notes),
    ]
    return Content(outcome.title, [*blocks, *shown], judged)


def _suite(part: study.Part, file: Path, evidence: Evidence) -> Content:
    path = paths.find("suite", paths.beside(file, str(part.suite)), bench.SUITES)
    suite, judged = bench.Bench(path), []
    for row in suite.run(evidence):
        verdict = {"skipped": NOT_MEASURED, "no target": ""}.get(row.verdict, row.verdict)
        has_cause = verdict.startswith("not") or not row.sound
        remark = _brief([row.remarks]) if has_cause else ""
        judged.append(Judged(row.name, row.measured, str(row.target), verdict, remark, row.peer))
    return Content(
        suite.suite.summary,
        [f"`secbed bench {path.stem}`", table(judged, "Benchmark", "Peer", "Target")],
        judged,
    )


def _scenario(part: study.Part, file: Path, evidence: Evidence) -> Content:
    experiment = Experiment(paths.beside(file, str(part.scenario)), part.set, part.sweep)
    runner = Runner(experiment, Method(max(part.repeat or 0, FEWEST_VALID)))
    options = [f"--set {key}={_typed(value)}" for key, value in part.set.items()]
    options += [f"--sweep {key}={','.join(map(_typed, values))}" for key, values in part.sweep.items()]
    command = " ".join([f"secbed run {part.scenario}", *options, f"--repeat {runner.method.repeat}"])
    blocks = [
        replace(block, name=f"{experiment.name}-{block.name}") if isinstance(block, Plot) else block
        for block in _shown(runner, part.show, file, evidence)
    ]
    return Content(runner.plans[0].title, [f"`{command}`", *blocks])


def _soak(part: study.Part, file: Path, evidence: Evidence) -> Content:
    experiment = Experiment(paths.beside(file, str(part.soak)))
    plan, made = soak.prepare(experiment, SOAK, DEFAULT_SEED), Content("Soak")
    made.blocks.append(f"`secbed soak {part.soak} --for {SOAK}`")
    try:
        found = evidence.outcome(
            f"soak {experiment.name}",
            Findings,
            lambda: soak.run(plan, choice.ENGINES["docker"], evidence.notify),
        )
    except Missing as cause:
        made.blocks.append(_sentence(str(cause)))
        return made
    words = {True: "holds", False: "does not hold", None: "inconclusive"}
    rows = [(each.check, each.measured, words[each.ok]) for each in found.findings]
    made.blocks.append(cells.table(["Check", "Seen", "Verdict"], rows))
    return made


def table(judged: list[Judged], name: str, beside: str, bound: str) -> str:
    rows = [
        (
            it.name,
            it.beside,
            cells.figure(it.measured),
            cells.trials(it.measured),
            it.bound,
            it.verdict,
            it.remark,
        )
        for it in judged
    ]
    return cells.table([name, beside, "Measured", "Valid trials", bound, "Verdict", "Why"], rows)


def _shown(runner: Runner, names: list[str], file: Path, evidence: Evidence) -> list[str | Plot]:
    """The scenario's declared figures and tables of these names."""
    declared = [table for table in tables.named(runner.plans) if table.name in names]
    figures = [figure for plan in runner.plans for figure in plan.figures]
    known = {
        *(table.name for table in tables.named(runner.plans)),
        *(f.name for f in figures if not f.sampled),
    }
    for name in sorted(set(names) - known):
        raise BadInput(f"{file}: {runner.experiment.name}: {unknown('table, curve or bars', name, known)}")
    drawn = [figure for figure in figures if figure.name in names and not figure.sampled]
    measures = {
        name
        for measured in (*(t.measures for t in declared), *(f.measures for f in drawn))
        for name in measured
    }
    try:
        summary = evidence.trials(runner, runner.experiment.name, measures)
    except Missing as cause:
        return [_sentence(str(cause))]
    blocks: list[str | Plot] = []
    if drawn:
        variants = [_drawable(variant) for variant in summary.variants]
        played = [
            Played(variant, plan.model_copy(update={"figures": [f for f in plan.figures if f in drawn]}), [])
            for variant, plan in zip(variants, runner.plans, strict=True)
        ]
        blocks += plots.plots(summary, played)
    for each in declared:
        blocks += [cells.escape(each.title) + ":" if each.title else "", cells.of_variants(summary, each)]
    return [*blocks, summary.story.partition(" Expectations")[0], _list(_faults(summary))]


def _drawable(variant: Variant) -> Variant:
    valid = variant.without_invalid()
    measures = {
        name: found if cells.is_enough(found) else estimate(found.unit, [])
        for name, found in valid.measures.items()
    }
    return valid.model_copy(update={"measures": measures, "trials": max(valid.trials, FEWEST_VALID)})


def _faults(summary: Summary) -> list[str]:
    faults = []
    for variant in summary.variants:
        where = f"With {label}, " if (label := summary.label(variant)) else ""
        faults += [
            f"{where}`{outcome.text}` held in only {outcome.held} of {variant.trials} trials."
            for outcome in variant.expectations
        ]
        if variant.trials - len(variant.invalid) < FEWEST_VALID:
            faults.append(f"{where}{_brief(variant.warnings)}.")
    return faults


def _brief(remarks: list[str]) -> str:
    """Without a warning's advice, or a failure's log."""
    return "; ".join(re.sub(r"(?<= trials)\. [^;]*|\n.*", "", each, flags=re.DOTALL) for each in remarks)


def _sentence(text: str) -> str:
    return cells.escape(text[:1].upper() + _brief([text])[1:]) + "."


def _list(items: list[str]) -> str:
    return "\n".join(f"- {cells.escape(item)}" for item in items)


def _typed(value: object) -> str:
    text = "null" if value is None else params.spell(value)
    return f"'{text}'" if " " in text or "[" in text else text
