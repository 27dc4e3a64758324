"""Plays a timeline once, on nodes whose programs are ready."""

import asyncio
import time
from collections import Counter
from collections.abc import Coroutine
from typing import Any

from secbed.common import units
from secbed.common.errors import NodeFailure
from secbed.plan.model import Act, Call, Fault, LinkChange, Until
from secbed.results import measures
from secbed.results.trial import Fired, Span, Trial
from secbed.run.conductor import links
from secbed.run.conductor.client import DEADLINE, cancel, gather_or_cancel, run_with_watchdog
from secbed.run.conductor.link_table import LinkTable
from secbed.run.conductor.links import Nodes
from secbed.run.conductor.pace import Pace
from secbed.run.conductor.recorder import Recorder
from secbed.run.notices import Listener, Notice

LOOKS_PER_SECOND = 200  # at the calls of one action that are under way

Target = tuple[str, str]  # a node and one of its programs


class Player:
    def __init__(
        self, trial: Trial, nodes: Nodes, link_table: LinkTable, pace: Pace, notify: Listener
    ) -> None:
        self.trial = trial
        self.plan = trial.plan
        self.nodes = nodes
        self.link_table = link_table
        self.pace = pace
        self.notify = notify
        self.is_finished = False
        self.is_touched = False  # by hand, after which an action may well fail
        self.recorder = Recorder(trial, nodes)
        self._held = 0.0  # for how long `until` has held the timeline so far
        self._tasks: list[asyncio.Task[None]] = []
        self._failure: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._restarts: dict[str, asyncio.Task[None]] = {}
        self._kills: Counter[Target] = Counter()
        self._frozen: set[Target] = set()
        self._killed: set[Target] = set()
        self._calls: dict[str, list[asyncio.Task[None]]] = {}
        self._is_over = False

    async def play(self) -> None:
        await self.recorder.start()
        # Far enough ahead for every node to have its schedule in time.
        self.trial.began = time.time() + 0.05 + 0.003 * len(self.nodes)
        await self._send_link_changes(0, self.trial.began)
        try:
            await run_with_watchdog(run_with_watchdog(self._play_steps(), self._failure), self.recorder.run())
        finally:
            await cancel(self._tasks)
        self.trial.duration = self.now()
        await self.recorder.finish()
        self.trial.events.sort(key=lambda event: event.due)
        self.is_finished = True

    async def fault_by_hand(self, node: str, kind: str) -> None:
        self.trial.interrupted += [action for action, where in self._running() if where == node]
        fault = Fault(fault=kind, nodes=[node], program=None)
        await self._fault(node, fault, Fired(step=None, due=0, fired=0))

    def state_of(self, node: str) -> str:
        targets = self._targets(node, None)
        return "killed" if targets & self._killed else "frozen" if targets & self._frozen else "running"

    def stopped(self) -> set[str]:
        """The nodes with a program that is killed or frozen."""
        return {node for node, _ in self._killed | self._frozen}

    def acting(self) -> set[str]:
        """The nodes on which an action of the timeline is running."""
        return {node for _, node in self._running()}

    def _running(self) -> set[tuple[str, str]]:
        acts = self.plan.effects(Act)
        return {
            (act.id, call.node)
            for act in acts
            for call, task in zip(act.calls, self._calls.get(act.id, []), strict=False)
            if not task.done()
        }

    def has_ended(self, action: str) -> bool:
        """Whether the action is over on every node, and its last samples have been collected."""
        calls = self._calls.get(action)
        if not calls or not all(call.done() for call in calls):
            return False
        return self.now() > self.trial.actions[action].end + 2 * self.recorder.interval

    async def _play_steps(self) -> None:
        for index, step in enumerate(self.plan.steps):
            self._held += await self.pace.wait(step.at + self._held - self.now())
            due = step.at + self._held
            if step.say:
                self.notify(Notice(kind="say", text=step.say))
            if step.text:
                self.notify(Notice(kind="progress", text=f"{step.at:g} s: {step.text}"))
            if isinstance(step.effect, LinkChange) and not self.plan.adjustable:
                await self._await_link_change(index, step.effect)
                continue
            event = Fired(step=index, due=due, fired=self.now())
            self.trial.events.append(event)
            if isinstance(step.effect, LinkChange):
                await links.change(self.plan, self.nodes, step.effect)
                self.link_table.note(step.effect)
            elif isinstance(step.effect, Act):
                self._act(step.effect, event)
            elif isinstance(step.effect, Fault):
                await gather_or_cancel(self._fault(node, step.effect, event) for node in step.effect.nodes)
            elif isinstance(step.effect, Until):
                if not await self._until(step.effect):
                    return
                self._held = self.now() - step.at + 0.02 + 0.003 * len(self.nodes)
                await self._send_link_changes(index + 1, None)
        self._is_over = True
        await asyncio.sleep(self.plan.warmup - self.now())
        await asyncio.gather(*self._tasks)

    def now(self) -> float:
        return time.time() - self.trial.began

    def _spawn(self, job: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        def pass_on_failure(task: asyncio.Task[None]) -> None:
            if not task.cancelled() and (error := task.exception()) and not self._failure.done():
                self._failure.set_exception(error)

        task = asyncio.create_task(job)
        task.add_done_callback(pass_on_failure)
        self._tasks.append(task)
        return task

    async def _send_link_changes(self, first: int, epoch: float | None) -> None:
        """Sends the nodes their link changes ahead of time, so that each fires on the node's own timer.

        It stops at the next `until`, since later times depend on how long that waits. It sends none if a
        person can pause the timeline.
        """
        changes = []
        for index, step in enumerate(self.plan.steps[first:], first):
            if isinstance(step.effect, Until) or self.plan.adjustable:
                break
            if isinstance(step.effect, LinkChange):
                changes.append((index, self.trial.began + self._held + step.at, step.effect))
        await links.schedule(self.plan, self.nodes, changes, epoch)

    async def _await_link_change(self, index: int, change: LinkChange) -> None:
        """Waits until every node has made the change, so that a later event with the same time sees the new link."""
        deadline = self.now() + DEADLINE
        if not change.uplinks:
            self.trial.events.append(
                Fired(step=index, due=self.plan.steps[index].at + self._held, fired=self.now())
            )
        while waiting := change.uplinks.keys() - self.recorder.applied[index]:
            if self.now() > deadline:
                raise NodeFailure(min(waiting), f"changing a link took longer than {DEADLINE} s")
            await asyncio.sleep(0.005)
            await self.recorder.poll(waiting)

    async def _until(self, until: Until) -> bool:
        deadline = self.now() + until.within
        watched = [self.plan.measures[name] for name in until.condition.measures]
        labels = {measure.action for measure in watched}
        acts = self.plan.effects(Act)
        nodes = {node for measure in watched for node in measure.nodes}
        nodes |= {call.node for act in acts if act.id in labels for call in act.calls}
        while True:
            is_last_look = self.now() >= deadline
            await self.recorder.poll(nodes)
            self.trial.duration = self.now()
            values = measures.values(self.trial, until.condition.measures)
            if measures.holds(until.condition, values):
                return True
            if is_last_look:
                self.trial.missed = f"until {until.condition.text} within {units.show(until.within, 's')}"
                return False
            await asyncio.sleep(min(0.05 + 0.01 * len(nodes), deadline - self.now()))

    def _targets(self, node: str, program: str | None) -> set[Target]:
        return {(node, p.name) for p in self.plan.nodes[node].programs if program in (None, p.name)}

    async def _fault(self, node: str, fault: Fault, event: Fired) -> None:
        async def send(kind: str) -> float:
            body = {"kind": kind, "program": fault.program}
            sent: float = await self.nodes[node].call_now("fault", body, f"the {kind}")
            return sent - self.nodes[node].offset - self.trial.began

        async def restart() -> None:
            await send("restart")

        if node in self._restarts:
            await self._restarts[node]
        targets = self._targets(node, fault.program)
        self._frozen = self._frozen | targets if fault.fault == "freeze" else self._frozen - targets
        if fault.fault in ("freeze", "resume"):
            # A frozen program serves no counters, and in a large network its last poll is long ago.
            if fault.fault == "freeze" and self.recorder.is_large:
                await self.recorder.poll([node])
            event.fired = max(event.fired, await send(fault.fault))
            return
        # The programs' counters die with them.
        await self.recorder.poll([node])
        self._kills.update(targets)
        self._killed = self._killed | targets if fault.fault == "kill" else self._killed - targets
        event.fired = max(event.fired, await send("kill"))
        await self.recorder.poll([node], after_kill=True)
        if fault.fault == "restart":
            self._restarts[node] = self._spawn(restart())

    def _act(self, act: Act, event: Fired) -> None:
        self.trial.actions[act.id] = Span(start=event.fired, end=event.fired)
        self._calls[act.id] = [self._spawn(self._call(act, call, event)) for call in act.calls]

    async def _call(self, act: Act, call: Call, event: Fired) -> None:
        node, targets = self.nodes[call.node], self._targets(call.node, call.program)
        if call.after:
            await asyncio.sleep(event.due + call.after - self.now())
        is_timed = call.node not in self._restarts
        if is_timed:
            event.fired = max(event.fired, self.now() - call.after)
        else:
            await asyncio.shield(self._restarts[call.node])
        kills = [self._kills[target] for target in targets]
        request = asyncio.create_task(node.act(act, call, None))
        left, span = act.deadline, self.trial.actions[act.id]
        tick = max(0.5, len(act.calls) / LOOKS_PER_SECOND)
        try:
            while not request.done():
                await asyncio.wait([request], timeout=tick)
                span.end = max(span.end, self.now())
                if not targets & self._frozen:
                    left -= tick
                elif self._is_over:
                    return
                if left < 0 and not request.done():
                    raise NodeFailure(
                        call.node, f"the action {act.action} took longer than {act.deadline:g} s"
                    )
            # An action ends with its program when the timeline kills that.
            if kills == [self._kills[target] for target in targets]:
                began = request.result() - self.trial.began - call.after
                event.fired = max(event.fired, began) if is_timed else event.fired
        except NodeFailure as failure:
            if not self.is_touched:
                raise
            self.trial.interrupted.append(act.id)
            self.notify(Notice(kind="say", text=str(failure)))
        finally:
            await cancel([request])
