"""Starts a soak on an engine, and shows its verdict."""

from secbed import terminal, units
from secbed.engines.base import Engine
from secbed.errors import BadInput, EnvironmentFailure
from secbed.notices import Listener, Notice
from secbed.plan.compiler import Experiment
from secbed.plan.model import Plan
from secbed.soak.verdict import Findings

SHORTEST, LONGEST = 1, 86400
_VERDICTS = {True: "held", False: "FAILED", None: "not judged"}


def prepare(experiment: Experiment, length: str, seed: int) -> Plan:
    try:
        duration = units.parse(length, "s")
    except ValueError as error:
        raise BadInput(f"--for: {error}") from error
    if not SHORTEST <= duration <= LONGEST:
        raise BadInput("--for is outside the limit: 1s to 1d")
    experiment.check(seed)
    plan = experiment.default_plan(adjustable=True, seed=seed)
    return plan.model_copy(update={"soak": plan.soak.model_copy(update={"duration": duration})})


def run(plan: Plan, engine: type[Engine], tell: Listener) -> Findings:
    found, is_ready = [], False

    def hear(notice: Notice) -> None:
        nonlocal is_ready
        if notice.kind == "findings":
            found.append(Findings.model_validate_json(notice.text))
        # The story is told many times over, and its actions are meant to fail.
        elif notice.kind not in ("say", "progress") or not is_ready:
            tell(notice)
        is_ready |= notice.kind == "ready"

    with engine(plan.scenario, hear) as started:
        started.prepare([plan], watched=True)
        started.up(plan, detach=False)
    if not found:
        raise EnvironmentFailure("the soak was stopped before its verdict")
    return found[0]


def show(findings: Findings) -> None:
    rows = [(each.check, _VERDICTS[each.ok], each.measured) for each in findings.findings]
    terminal.table("", ["Check", "Verdict", "Measured"], rows)
    terminal.say(
        "No check failed." if findings.ok else "A check failed.", "green" if findings.ok else "bold red"
    )
