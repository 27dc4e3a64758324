"""Conducts a soak: rounds under faults and load, then undisturbed rounds, then the audit."""

import asyncio
import contextlib
import time
from collections import Counter, defaultdict
from typing import NoReturn

from secbed import units
from secbed.conductor.client import Unreachable, alongside, cancel, together
from secbed.conductor.errands import Errands
from secbed.conductor.rounds import Rounds
from secbed.errors import NodeFailure
from secbed.notices import Notice
from secbed.plan.model import Act
from secbed.results import measures
from secbed.soak import faults, resources, verdict
from secbed.soak.verdict import Finding, Findings

READINGS = 180
# What the faults left under way may still arrive in the first of these, and spoil its counts.
ROUNDS_TO_RECOVER = 3
ROUNDS_TO_LEVEL = 3
RETRY = 0.5


class Driver:
    """It never starts the nodes afresh, so all that recovers does so from what it has stored."""

    def __init__(self, rounds: Rounds, prometheus: str) -> None:
        self._rounds = rounds
        self._session = rounds.session
        self._soak = self._session.plan.soak
        self._prometheus = prometheus
        self._history: verdict.History = defaultdict(list)
        self._caused: Counter[str] = Counter()
        self._turn = asyncio.Lock()  # a fault and the start of a round would undo each other

    async def run(self) -> Findings:
        self._rounds.announce()
        soak = self._soak
        with Errands(self._session, soak.acts, soak.measures) as errands:
            try:
                await alongside(self._disturb(errands), self._watch())
                is_long_enough = self._rounds.number >= ROUNDS_TO_LEVEL
                recovery = await self._recover(errands)
                self._say("Auditing")
                await together(errands.run(act) for act in soak.audit)
            except Unreachable:
                raise
            except NodeFailure as failure:
                cause = (await self._session.explain(failure)).text
                return Findings(findings=[Finding(check="No program fails", ok=False, measured=cause)])
        caused = ", ".join(f"{count} {kind}s" for kind, count in sorted(self._caused.items()))
        return Findings(
            findings=[
                Finding(
                    check="No program fails", ok=True, measured=f"{self._rounds.number} rounds, {caused}"
                ),
                *verdict.invariants(soak, errands.trial),
                *verdict.levels(self._history, is_long_enough),
                recovery,
            ]
        )

    async def _disturb(self, errands: Errands) -> None:
        for act in self._soak.before:
            await errands.run(act)
        trouble = asyncio.create_task(self._trouble(errands))
        try:
            while not trouble.done():
                self._session.player.is_touched = True
                failed = await self._round(errands)
                self._say(
                    f"Round {self._rounds.number} is over" + (f", short of {failed[0]}" if failed else "")
                )
            trouble.result()
        finally:
            await cancel([trouble])

    async def _round(self, errands: Errands) -> list[str]:
        """Gives what failed in it."""
        trial = await self._rounds.play()
        await asyncio.sleep(RETRY)
        async with self._turn:
            await self._rounds.prepare()
            await together(errands.run(act) for act in self._soak.between)
        return measures.failures(trial)

    async def _recover(self, errands: Errands) -> Finding:
        check = "An undisturbed round holds every expectation"
        for number in range(1, ROUNDS_TO_RECOVER + 1):
            self._say(f"Undisturbed round {number}")
            if not (failed := await self._round(errands)):
                count = len(self._session.plan.expectations)
                return Finding(
                    check=check, ok=True, measured=f"all {count}, in round {number} after the faults"
                )
            self._say(f"Not yet: {'; '.join(failed)}")
        return Finding(
            check=check, ok=False, measured=f"after {ROUNDS_TO_RECOVER} rounds: {'; '.join(failed)}"
        )

    async def _trouble(self, errands: Errands) -> None:
        await alongside(self._cause_faults(), self._load(errands))

    async def _load(self, errands: Errands) -> None:
        async def repeat(act: Act) -> NoReturn:
            while True:
                # An action ends with its program. One that never works leaves its invariant without samples.
                with contextlib.suppress(NodeFailure):
                    await errands.run(act)
                await asyncio.sleep(RETRY)

        await together([*map(repeat, self._soak.load), asyncio.Future()])

    async def _cause_faults(self) -> None:
        plan, began = self._session.plan, time.monotonic()
        for mishap in faults.draw(plan, plan.seed, self._soak.duration):
            await asyncio.sleep(began + mishap.at - time.monotonic())
            async with self._turn:
                self._say(
                    f"{mishap.at:.0f} s: {mishap.kind} {', '.join(mishap.nodes)} for {units.show(mishap.length, 's')}"
                )
                await self._set(mishap, is_on=True)
                await asyncio.sleep(mishap.length)
                await self._set(mishap, is_on=False)
            self._caused[mishap.kind] += 1
        await asyncio.sleep(began + self._soak.duration - time.monotonic())

    async def _set(self, mishap: faults.Mishap, is_on: bool) -> None:
        session = self._session
        if mishap.kind == "partition":
            await session.switchboard.isolate(session.nodes, mishap.nodes, is_on)
        else:
            kind = mishap.kind if is_on else "recover"
            await session.nodes[mishap.nodes[0]].call("fault", {"kind": kind}, f"the {kind}")

    async def _watch(self) -> NoReturn:
        """Only while the load runs, or the quiet rounds after it would pass for levelling off."""
        while True:
            await asyncio.sleep(max(self._soak.duration / READINGS, 1))
            for key, value in (await resources.read(self._session, self._prometheus)).items():
                self._history[key].append(value)

    def _say(self, text: str) -> None:
        self._session.tell(Notice(kind="soak", text=text))
