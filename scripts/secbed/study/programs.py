"""Runs a benchmark program several times, and pools the ratios that it prints."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator

from pydantic import BaseModel, FiniteFloat, ValidationError

from secbed.common import paths
from secbed.common.errors import EnvironmentFailure
from secbed.results import inference
from secbed.run.engines import binaries, tools
from secbed.run.notices import Notice
from secbed.study import peers
from secbed.study.evidence import Evidence
from secbed.study.readings import Measured, Target
from secbed.study.rows import Row

DEADLINE = 3600


class _Printed(BaseModel):
    """A line of a benchmark program."""

    name: str
    ratio: FiniteFloat | None = None
    at_least: float | None = None
    at_most: float | None = None
    skipped: str | None = None
    peer: str = ""  # one of the suite's, or a library with its version


class _Output(BaseModel):
    lines: list[_Printed]


def rows(argv: list[str], repeat: int, is_peer: bool, evidence: Evidence) -> Iterator[Row]:
    """A printed ratio is one trial, however many rounds lie behind it: they share a process and a moment."""
    command, notify = " ".join(argv), evidence.notify

    def run() -> _Output:
        folder = paths.UPSTREAM if is_peer else binaries.build(argv[:1], notify)
        path, lines = f"PATH={folder}:{paths.TOOLS}:{peers.search_path()}", []
        for line in tools.run(["env", path, *argv], deadline=DEADLINE).splitlines():
            try:
                lines.append(_Printed.model_validate_json(line))
            except ValidationError as error:
                raise EnvironmentFailure(
                    f"{command} printed a line that is no ratio: {line[:200]}"
                ) from error
        return _Output(lines=lines)

    runs = []
    for number in range(1, repeat + 1):
        notify(Notice(kind="progress", text=f"{command}: run {number} of {repeat}"))
        runs.append(evidence.outcome(f"{command} {number}", _Output, run, alone=True).lines)
    if not any(runs):
        yield Row(command, remarks="it printed no ratio")
    for rows in _aligned(runs):
        name = rows[0].name
        ratios = [row.ratio for row in rows if row.ratio is not None]
        cause = next((row.skipped for row in rows if row.skipped is not None), None)
        if cause is not None and not ratios:
            notify(Notice(kind="say", text=f"Skipped '{name}': {cause}"))
            yield Row(name, remarks=cause, peer=rows[0].peer)
            continue
        last = next((row for row in rows if row.ratio is not None), rows[0])
        measured = Measured.of("number", inference.typical_ratio(ratios) if ratios else None, ratios)
        remarks = f"only {len(ratios)} of {repeat} runs gave it" if len(ratios) < repeat else ""
        if others := [row.name for row in rows if row.name != name]:
            remarks = "; ".join(filter(None, [remarks, f"another run called it '{others[0]}'"]))
        yield Row(name, measured, Target("number", last.at_least, last.at_most), remarks, peer=last.peer)


def _aligned(runs: list[list[_Printed]]) -> list[list[_Printed]]:
    """Each ratio's lines. A name may hold a count that varies, such as the requests that there was time for.

    So names that differ only in their numbers are matched in order, if every run has as many of them.
    """

    def pattern(row: _Printed) -> str:
        return re.sub(r"\d+", "0", row.name)

    counts = [Counter(map(pattern, run)) for run in runs]
    found = defaultdict(list)
    for run in runs:
        seen: Counter[str] = Counter()
        for row in run:
            key = pattern(row) if len({count[pattern(row)] for count in counts}) == 1 else row.name
            seen[key] += 1
            found[key, seen[key]].append(row)
    return list(found.values())
