"""Runs a paper's figures, and holds its claims against what they measured."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from secbed.common import files, paths
from secbed.common.errors import BadInput, EnvironmentFailure, unknown
from secbed.formats import source, study
from secbed.plan.compiler import Experiment
from secbed.plan.params import Params
from secbed.results.report import TEMPLATES
from secbed.results.store import Store
from secbed.results.summary import Summary
from secbed.run.notices import Notice
from secbed.run.runner import Method, Runner
from secbed.study.evidence import Evidence
from secbed.study.peers import Missing
from secbed.study.readings import Gauge, Measured

PAPERS = paths.CONFIGS / "papers"

Verdict = Literal["holds", "does not hold", "inconclusive", "not tested", "not comparable", "not measured"]


@dataclass(frozen=True)
class Request:
    full: bool
    figure: str | None
    settings: Params
    repeat: int | None
    seed: int


class Finding(BaseModel):
    claim: str
    figure: str | None
    paper: str
    ours: Measured | None = None
    bound: str = ""
    verdict: Verdict
    remarks: list[str] = []


class Outcome(BaseModel):
    name: str
    title: str
    notes: list[str]
    figures: dict[str, bool]  # whether each one's expectations held
    failures: dict[str, str]  # why a figure could not be run
    findings: list[Finding]


class Findings(BaseModel):
    """`claims.json`."""

    format: Literal[1] = 1
    full: bool
    papers: list[Outcome]

    @property
    def status(self) -> int:
        """The exit status. A claim that does not hold is a finding, and only failed runs or expectations count."""
        if any(paper.failures for paper in self.papers):
            return EnvironmentFailure.status
        return int(not all(ok for paper in self.papers for ok in paper.figures.values()))


class Reproduction:
    def __init__(self, path: Path, request: Request) -> None:
        """Finds bad input, before anything starts."""
        self.name = path.stem
        self.paper = source.read(study.Paper, path)
        self.request = request
        for claim in self.paper.claims:
            if claim.figure and claim.figure not in self.paper.figures:
                raise BadInput(f"{path}: {unknown('figure', claim.figure, self.paper.figures)}")
            if not (claim.not_comparable or (claim.figure and claim.of and claim.holds)):
                raise BadInput(
                    f"{path}: '{claim.text}' needs `figure`, `of` and `holds`, or `not_comparable`"
                )
        wanted = {
            name: figure for name, figure in self.paper.figures.items() if request.figure in (None, name)
        }
        self.runners = {name: self._runner(figure, path) for name, figure in wanted.items()}
        self.claims = [claim for claim in self.paper.claims if request.figure in (None, claim.figure)]
        self._gauges = [self._gauge(claim, path) for claim in self.claims]

    def run(self, evidence: Evidence) -> Outcome:
        summaries, failures = {}, {}
        for name, runner in self.runners.items():
            evidence.notify(Notice(kind="say", text=f"{self.name}: {name}"))
            gauges = (g for claim, g in zip(self.claims, self._gauges, strict=True) if claim.figure == name)
            measures = {measure for g in gauges if isinstance(g, Gauge) for measure in g.measures}
            try:
                summaries[name] = evidence.trials(runner, f"{self.name}/{name}", measures)
            except (EnvironmentFailure, Missing) as error:
                failures[name] = str(error)
                evidence.notify(Notice(kind="say", text=f"{name} could not be run: {error}"))
        findings = [
            _judge(claim, gauge, summaries.get(claim.figure or ""))
            for claim, gauge in zip(self.claims, self._gauges, strict=True)
        ]
        return Outcome(
            name=self.name,
            title=self.paper.title,
            notes=self.paper.notes,
            figures={name: summary.ok for name, summary in summaries.items()},
            failures=failures,
            findings=findings,
        )

    def _runner(self, figure: study.Figure, paper: Path) -> Runner:
        full = figure.full if self.request.full else study.Scale()
        scenario = paths.beside(paper, figure.scenario)
        known = Experiment(scenario).space.default
        fixed = {name: value for name, value in figure.set.items() if name not in full.sweep} | full.set
        fixed |= {name: value for name, value in self.request.settings.items() if name in known}
        repeat = self.request.repeat or full.repeat or figure.repeat or 1
        return Runner(
            Experiment(scenario, fixed, figure.sweep | full.sweep), Method(repeat, self.request.seed)
        )

    def _gauge(self, claim: study.Claim, path: Path) -> Gauge | str | None:
        """What reads the claim's figure, or else the reason why the user's `--set` has removed its variant."""
        if not (claim.figure and claim.of):
            return None
        try:
            gauge = Gauge(self.runners[claim.figure].plans, claim.of, claim.to)
            gauge.target(claim.holds or study.Bound())
        except BadInput as error:
            if self.request.settings:
                return str(error)
            raise BadInput(f"{path}: '{claim.text}': {error}") from error
        return gauge


def prepare(paper: str | None, request: Request) -> list[Reproduction]:
    found = [paths.find("paper", paper, PAPERS)] if paper else list(paths.shipped(PAPERS).values())
    chosen = [Reproduction(path, request) for path in found]
    figures = {name for each in chosen for name in each.paper.figures}
    if request.figure and request.figure not in figures:
        raise BadInput(unknown("figure", request.figure, figures))
    known = {
        name
        for each in chosen
        for runner in each.runners.values()
        for name in runner.experiment.space.default
    }
    for name in request.settings.keys() - known:
        raise BadInput(unknown("parameter", name, known))
    return [each for each in chosen if each.runners]


def stored(out: Path) -> Findings | None:
    """What the folder already has. Files of these names that are not ours are refused."""
    if (out / "claims.json").exists():
        return Store(out).read(Findings, "claims.json")
    if (out / "claims.html").exists():
        raise BadInput(f"{out} already holds claims.html; choose another --out")
    return None


def save(findings: Findings, out: Path) -> None:
    """Keeps the findings that the folder has on other papers and figures, and on those that could not be run."""
    with Store(out).locked():
        earlier = stored(out) or findings
        papers = {paper.name: paper for paper in earlier.papers}
        for paper in findings.papers:
            papers[paper.name] = _merged(papers.get(paper.name, paper), paper)
        every = Findings(full=findings.full and earlier.full, papers=list(papers.values()))
        files.write(out / "claims.json", every.model_dump_json(indent=1))
        files.write(out / "claims.html", TEMPLATES.get_template("claims.html").render(findings=every))


def _merged(before: Outcome, now: Outcome) -> Outcome:
    findings = {finding.claim: finding for finding in before.findings}
    findings |= {f.claim: f for f in now.findings if f.claim not in findings or f.figure not in now.failures}
    failures = {name: cause for name, cause in before.failures.items() if name not in now.figures}
    return now.model_copy(
        update={
            "figures": before.figures | now.figures,
            "failures": failures | now.failures,
            "findings": list(findings.values()),
        }
    )


def _judge(claim: study.Claim, gauge: Gauge | str | None, summary: Summary | None) -> Finding:
    finding = Finding(claim=claim.text, figure=claim.figure, paper=claim.paper, verdict="not measured")
    if isinstance(gauge, str):
        finding.remarks.append(gauge)
    elif gauge and summary:
        finding.ours = gauge.read(summary)
        finding.remarks += gauge.warnings(summary)
        if claim.holds:
            target = gauge.target(claim.holds)
            finding.bound = str(target)
            finding.verdict = target.judge(finding.ours) or "not measured"
            if finding.verdict in ("inconclusive", "not tested") and not claim.not_comparable:
                finding.remarks.insert(0, finding.ours.doubt)
    if claim.not_comparable:
        finding.verdict = "not comparable"
        finding.remarks.insert(0, claim.not_comparable)
    return finding
