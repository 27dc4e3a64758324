"""Says whether the host or the testbed spoiled a trial, and what limited it."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial

from secbed.common import units
from secbed.plan.model import Act, LinkChange
from secbed.results import compression
from secbed.results.measures import percentile, values
from secbed.results.trial import HOST, Series, Trial, delay_tolerance

FULL = 0.9  # of a core, a cap or a rate
HOST_FULL = 0.95
OWN_SHARE = 0.25  # of the host's load, below which a lighter scenario would not help
TESTED_SHARE = 0.75  # of a machine, above which its saturation is a result
STOLEN = 0.1
THROTTLED = 0.1
# A load counts when it lasts for this share of the polls. A single busy second in a long trial does not.
SUSTAINED = 0.2
LATE_EVENT = 0.1
CROWD = 50  # nodes that begin an action together
LATE_GENERATOR = 0.05
LATE_PACKETS = 0.05
NAMED = 3  # of the nodes that have the same flaw
QUIETER = "stop other work on the host"
DISTORTED = "time was compressed more than this host can hold"
NO_BOTTLENECK = "none found: no link, uplink or CPU was full"

Advise = Callable[..., str]


@dataclass(frozen=True)
class Flaw:
    """`subject` is the same from trial to trial, and `detail` has this trial's figures. `advice` says what to change."""

    subject: str
    detail: str
    advice: str
    scale: float | None = (
        None  # the `time_scale` to play at, if this flaw makes the trial's measures no result
    )

    def __str__(self) -> str:
        return f"{self.subject} ({self.detail})" if self.detail else self.subject


def flaws(trial: Trial) -> list[Flaw]:
    trial = trial.evened()
    limit = compression.exceeded(trial)
    advise = partial(_advice, trial.plan.time_scale, limit)
    return [
        *_compression(trial, limit),
        *_host(trial, advise),
        *_machines(trial, advise),
        *_few(_nodes(trial, advise)),
        *_generators(trial, advise),
        *_few(_drops(trial, advise)),
        *_events(trial, advise),
        *_links(trial, advise),
        *_few(_declared(trial)),
    ]


def bottleneck(trial: Trial) -> str:
    """The resource that was full for the most polls."""
    trial = trial.evened()
    full = {f"CPU of {node}": polls for node, (polls, _) in _saturated_nodes(trial).items()}
    full |= _saturated_links(trial)
    full["CPU of the host"] = len(_saturated_host(trial))
    name = max(full, key=lambda key: full[key])
    return name if full[name] else NO_BOTTLENECK


def _few(found: Iterable[Flaw]) -> Iterator[Flaw]:
    """Thousands of nodes may have one cause."""
    by_advice: dict[str, list[Flaw]] = defaultdict(list)
    for flaw in found:
        by_advice[flaw.advice].append(flaw)
    for alike in by_advice.values():
        yield from alike[: NAMED - 1]
        for last in alike[NAMED - 1 : NAMED]:
            more = f"; likewise on {len(alike) - NAMED} more nodes" * (len(alike) > NAMED)
            yield replace(last, detail=last.detail + more)


def _compression(trial: Trial, limit: compression.Limit | None) -> Iterator[Flaw]:
    if limit:
        advice = f"Lower time_scale from {trial.plan.time_scale:g} to {limit.advised:g}"
        yield Flaw(DISTORTED, limit.cause, advice, limit.advised)


def _declared(trial: Trial) -> Iterator[Flaw]:
    """A group's measure would repeat those of its replicas."""
    watched = {
        name: it.warning for name, it in trial.plan.measures.items() if it.warning and len(it.nodes) < 2
    }
    for name, value in values(trial, watched).items() if watched else []:
        if value:
            yield Flaw(f"{name} is above 0", f"{value:g}", watched[name])


def _advice(scale: float, limit: compression.Limit | None, *changes: str) -> str:
    """For a host that could not keep up. Compressed time multiplies every rate, so it is the first suspect."""
    lower = limit.advised if limit else max(float(f"{scale / 2:.2g}"), 1)
    slower = [f"lower time_scale from {scale:g}, say to {lower:g}"] if scale > 1 else []
    text = ", or ".join([*slower, *changes])
    return text[0].upper() + text[1:]


def _measured(trial: Trial, series: Series) -> list[tuple[float, float]]:
    return [
        (at, value) for at, value in zip(series.times, series.values, strict=True) if at >= trial.plan.warmup
    ]


def _by_node(trial: Trial, name: str) -> dict[str, list[tuple[float, float]]]:
    found: dict[str, list[tuple[float, float]]] = defaultdict(list)
    for series in trial.named(name):
        found[series.node] += _measured(trial, series)
    return found


def _totals(trial: Trial, name: str) -> dict[str, float]:
    return {node: sum(value for _, value in samples) for node, samples in _by_node(trial, name).items()}


def _saturated_host(trial: Trial) -> list[float]:
    """The times at which the host's CPU was saturated."""
    return [at for at, cores in _by_node(trial, "load/cpu")[HOST] if cores >= HOST_FULL * trial.cores]


def _host(trial: Trial, advise: Advise) -> Iterator[Flaw]:
    loads = _by_node(trial, "load/cpu")
    tested = [loads[name] for name, node in trial.plan.nodes.items() if node.under_test and loads[name]]

    def is_result(at: float) -> bool:
        """Whether the nodes under test caused this saturation, which makes it a result and not a flaw."""
        nearest = (min(load, key=lambda sample: abs(sample[0] - at))[1] for load in tested)
        return sum(nearest) >= TESTED_SHARE * trial.cores

    polls = len(loads[HOST])
    full = [at for at in _saturated_host(trial) if not is_result(at)]
    if full and len(full) >= SUSTAINED * polls:
        own = sum(cores for node, load in loads.items() if node != HOST for _, cores in load)
        is_ours = own >= OWN_SHARE * sum(cores for _, cores in loads[HOST])
        yield Flaw(
            "the host's CPU was saturated",
            f"in {len(full)} of {polls} polls",
            advise(QUIETER, "use fewer nodes, less load or more cores")
            if is_ours
            else f"{QUIETER.capitalize()}, since the nodes' programs took little of it",
        )
    stolen = _totals(trial, "load/steal").get(HOST, 0) / trial.cores / max(polls, 1)
    if stolen >= STOLEN:
        yield Flaw(
            "a hypervisor took CPU time from the host",
            units.show(stolen, "ratio"),
            "Run it again later, or on a machine whose cores are its own",
        )


def _machines(trial: Trial, advise: Advise) -> Iterator[Flaw]:
    """The conductor's machine is the host. These are the others, and the network between them."""
    tested: dict[int | None, float] = defaultdict(float)
    for name, load in _by_node(trial, "load/cpu").items() if trial.machines else []:
        if name != HOST and trial.plan.nodes[name].under_test and load:
            tested[trial.plan.nodes[name].machine] += percentile(
                sorted(cores for _, cores in load), 1 - SUSTAINED
            )
    # A latency that is read from two nodes' clocks includes their offset.
    allowed = delay_tolerance(min((crossing.delay for crossing in trial.crossings), default=0))
    for machine in trial.machines:
        loads = [load for _, load in _by_node(trial, f"load/machine/{machine.number}")[HOST]]
        full = sum(load >= HOST_FULL for load in loads)
        if full and full >= SUSTAINED * len(loads) and tested[machine.number] <= TESTED_SHARE * machine.cores:
            yield Flaw(
                f"the CPU of machine {machine.number} was saturated",
                f"in {full} of {len(loads)} polls",
                advise("stop other work on it", "use more machines"),
            )
        if abs(machine.clock_offset) - machine.underlay_delay > allowed:
            yield Flaw(
                f"the clock of machine {machine.number} differs from the first one's",
                f"by {units.show(machine.clock_offset, 's')}",
                "Synchronise the machines' clocks, as with chrony or PTP",
            )
    yield from _few(
        Flaw(
            f"the network between two machines distorts the link {found.source} > {found.target}",
            "it lost packets of full size"
            if found.added is None
            else f"it adds {units.show(found.added, 's')} to {units.show(found.delay, 's')}",
            "Give both ends the same `machine`, or use a network that is faster and carries larger packets",
        )
        for found in trial.crossings
        if not found.holds
    )


def _saturated_nodes(trial: Trial) -> dict[str, tuple[int, int]]:
    """For each node, the polls in which it filled its cap or else a core, and all its polls."""
    loads, throttled = _by_node(trial, "load/cpu"), _by_node(trial, "load/throttled")
    counts = {}
    for name, node in trial.plan.nodes.items():
        full = {at for at, cores in loads[name] if cores >= FULL * (node.cpus or 1)}
        full |= {at for at, share in throttled[name] if share >= THROTTLED}
        counts[name] = (len(full), len(loads[name]))
    return counts


def _nodes(trial: Trial, advise: Advise) -> Iterator[Flaw]:
    for name, (full, polls) in _saturated_nodes(trial).items():
        if full and full >= SUSTAINED * polls and not trial.plan.nodes[name].under_test:
            relief = "raise its cpus" if trial.plan.nodes[name].cpus else "lower its load"
            advice = advise(relief, "list it in under_test if its limit is what you measure")
            yield Flaw(
                f"{name} saturated its CPU, and is not under test", f"in {full} of {polls} polls", advice
            )


def _generators(trial: Trial, advise: Advise) -> Iterator[Flaw]:
    late = {}
    for node, samples in _by_node(trial, "lag").items():
        lag = percentile(sorted(value for _, value in samples), 0.99) if samples else 0
        if lag > LATE_GENERATOR and not trial.plan.is_ever_frozen(node):
            late[node] = lag
    if late:
        worst = max(late, key=lambda node: late[node])
        others = f", and less on {len(late) - 1} more" * (len(late) > 1)
        yield Flaw(
            "a load generator fell behind",
            f"by {units.show(late[worst], 's')} on {worst}{others}",
            advise("lower its rate", QUIETER),
        )


def _drops(trial: Trial, advise: Advise) -> Iterator[Flaw]:
    for node, count in _totals(trial, "node/socket_drops").items():
        if count and not trial.plan.nodes[node].under_test and not trial.plan.is_ever_frozen(node):
            yield Flaw(
                f"a socket on {node} dropped packets",
                f"{count:.0f}",
                advise(
                    "lower the rate sent to it",
                    "list it in under_test if its limit is what you measure",
                ),
            )
    for node, count in _totals(trial, "node/line_drops").items():
        if count:
            yield Flaw(
                f"the delay line on {node} dropped packets",
                f"{count:.0f}",
                advise("lower the rate or delay of its links"),
            )
    passed = _totals(trial, "node/line_passed")
    for node, count in _totals(trial, "node/line_late").items():
        if count > max(LATE_PACKETS * passed[node], 2):
            yield Flaw(
                f"the delay line on {node} ran late",
                f"{count:.0f} of {passed[node]:.0f} packets",
                advise("lower the rate of its links", QUIETER),
            )
    for node, count in _totals(trial, "node/uncaptured").items():
        if count:
            yield Flaw(
                f"the capture on {node} reached its limit",
                f"{count:.0f} frames are left out",
                "Set capture on fewer links, or shorten the trial",
            )
    for node, count in _totals(trial, "node/refused").items():
        if count:
            yield Flaw(
                f"samples of {node} were malformed or too many",
                f"{count:.0f}",
                'Write fewer, each a line such as {"series": "x", "value": 1}, with any at in Unix seconds',
            )


def _events(trial: Trial, advise: Advise) -> Iterator[Flaw]:
    worst = max(trial.events, key=lambda event: event.fired - event.due, default=None)
    if worst and worst.fired - worst.due > LATE_EVENT:
        what = "a contact" if worst.step is None else trial.plan.steps[worst.step].text or "narration"
        effect = None if worst.step is None else trial.plan.steps[worst.step].effect
        is_crowd = isinstance(effect, Act) and len(effect.calls) > CROWD
        yield Flaw(
            "an event fired late",
            f"{what}, by {units.show(worst.fired - worst.due, 's')}",
            advise("give it a `spread`" if is_crowd else "leave more time between events", QUIETER),
        )


def _links(trial: Trial, advise: Advise) -> Iterator[Flaw]:
    for found in trial.calibrations:
        if not found.holds:
            yield Flaw(
                f"the link {found.source} > {found.target} missed its calibration",
                found.describe(),
                advise(*(["lower its rate"] if found.rate else []), QUIETER),
            )
    for impairment in trial.impairments:
        if not impairment.holds:
            yield Flaw(
                f"the link {impairment.source} > {impairment.target} missed its calibration",
                impairment.describe(),
                advise(QUIETER),
            )
    if trial.unrouted:
        yield Flaw(
            "routing had not converged when the programs started",
            trial.unrouted,
            advise("lower any loss of the links", QUIETER),
        )
    stalled = {d.line for d in trial.plan.directions if d.line and trial.plan.nodes[d.line].cpus}
    for node in sorted(stalled):
        yield Flaw(
            f"a CPU cap can stall the delay line on {node}, since its link has a trace or a cap at both ends",
            "",
            "Remove cpus from one end, or put a node with no cap between them",
        )


def _saturated_links(trial: Trial) -> dict[str, int]:
    rates: dict[str, list[tuple[float, float | None]]] = defaultdict(list)
    for name, node in trial.plan.nodes.items():
        rates[f"uplink of {name}"].append((0, node.uplink))
    for direction in trial.plan.directions:
        rates[f"link {direction.source} > {direction.target}"].append((0, direction.shape.rate))
    for event in trial.events:
        change = None if event.step is None else trial.plan.steps[event.step].effect
        if isinstance(change, LinkChange):
            for name, uplink in change.uplinks.items():
                rates[f"uplink of {name}"].append((event.fired, uplink))
            for changed in change.shapes:
                rates[f"link {changed.source} > {changed.target}"].append((event.fired, changed.shape.rate))
    full: dict[str, int] = defaultdict(int)
    for series in trial.series:
        peer = series.name.removeprefix("load/link/")
        if series.name != "load/sent" and peer == series.name:
            continue
        name = f"uplink of {series.node}" if series.name == "load/sent" else f"link {series.node} > {peer}"
        for at, sent in _measured(trial, series) if rates[name] else []:
            rate = rates[name][bisect_right(rates[name], at, key=lambda entry: entry[0]) - 1][1]
            full[name] += bool(rate and sent >= FULL * rate)
    return full
