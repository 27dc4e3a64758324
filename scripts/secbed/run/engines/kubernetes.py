"""The `kubernetes` engine: a pod for each block of nodes, in which a hub does what it does under `local`."""

import contextlib
import io
import json
import math
import os
import subprocess
import tarfile
import tempfile
import threading
import time
import zlib
from collections.abc import Iterable, Sequence
from ipaddress import ip_address
from pathlib import Path
from typing import Any, NoReturn

from secbed.common.errors import BadInput, EnvironmentFailure
from secbed.formats.source import Source
from secbed.plan.model import Plan
from secbed.plan.placement import placed
from secbed.results.trial import Trial
from secbed.run.engines import capacity, dockerd, images, local, logs, pods, prerequisites, staging, tools
from secbed.run.engines.engine import Engine, Running, slug
from secbed.run.engines.host import Host
from secbed.run.engines.job import Job
from secbed.run.engines.kubectl import Namespace
from secbed.run.layout import HEARTBEAT, pod_name
from secbed.run.notices import LOG_LINES, Listener, Notice, with_log

NODES_IN_A_POD = 500
START_DEADLINE = 600
LOGS_DEADLINE = 30
ATTEMPTS = 3
TARGET = "block"
FOREIGN_IMAGES = {"dtn7", "ndn-nfd"}  # whose programs the target lacks
PYTHON, BIN = "/opt/venv/bin/python", Path("/usr/local/bin")
_HOST = "import json; from secbed.run.engines.host import this_host; print(json.dumps(vars(this_host())))"


class Kubernetes(Engine):
    name = "kubernetes"

    def __init__(self, scenario: str, notify: Listener) -> None:
        super().__init__(scenario, notify)
        self._namespace: Namespace | None = None
        self._hubs: list[subprocess.Popen[str]] = []
        self._job: Job | None = None
        self._is_silent = False
        self._logs: dict[int, dict[str, bytes]] = {}  # of the latest trial, by block
        self._fetching = threading.Lock()
        self._lost: dict[int, str] = {}

    @property
    def _cluster(self) -> Namespace:
        return self._namespace or Namespace(self.project)

    def prepare(self, plans: Sequence[Plan], watched: bool) -> dict[str, str]:
        if watched:
            self.up(plans[0], detach=False)
        for plan in plans:
            _refuse(plan)
        self._blocks, extra, cluster = _count(plans), _extra(), self._cluster
        self._stage(plans)
        cluster.check()
        image = os.environ.get("SECBED_IMAGE") or self._build()
        shares = [(plan, placed(plan, self._blocks).blocks) for plan in plans]
        objects = pods.namespace(self.project, slug(self.scenario))
        for number in range(1, self._blocks + 1):
            own = [(plan, blocks.get(number, [])) for plan, blocks in shares]
            memory = max(capacity.memory(plan, [plan.nodes[name] for name in nodes]) for plan, nodes in own)
            objects.append(pods.pod(number, image, max(len(nodes) for _, nodes in own), memory, extra))
        self._namespace = cluster
        self.notify(Notice(kind="say", text=f"Pods: {self._blocks}, in the namespace {cluster.name}"))
        cluster.create(objects)
        started = self._await_pods(image)
        self._addresses = [_address(pod) for pod in started]
        if any(plan.folder for plan in plans):
            self._send_files()
        return {image: started[0]["status"]["containerStatuses"][0]["imageID"].rpartition("@")[2]}

    def host(self) -> Host:
        return Host(**json.loads(self._cluster.ask("exec", pod_name(1), "--", PYTHON, "-c", _HOST)))

    def up(self, plan: Plan, detach: bool) -> NoReturn:
        raise EnvironmentFailure(
            "the kubernetes engine has only `run`; watch a smaller network with --engine local"
        )

    @classmethod
    def down(cls, scenario: str | None) -> int:
        found = list(Namespace.recorded(f"secbed-{slug(scenario) if scenario else '*'}-{'[0-9a-f]' * 6}"))
        failures = []
        for namespace in found:
            try:
                namespace.delete()
            except EnvironmentFailure as failure:
                failures.append(str(failure))
        if failures:
            raise EnvironmentFailure("\n".join(failures))
        return len(found)

    @classmethod
    def running(cls) -> Iterable[Running]:
        return []

    def _play(self, plan: Plan, may_hold: bool) -> Trial:
        if may_hold:
            raise BadInput("the kubernetes engine cannot hold nodes; use --engine local")
        began, plan = time.time(), placed(plan, self._blocks)
        # A pod with no node in this trial gets a hub too, or it would think itself forgotten.
        addresses = self._addresses
        job = self._job = Job(plan=plan, bin=BIN, tools=BIN, folder=pods.FOLDER, pods=addresses, is_root=True)
        self._logs, self._lost, failures, over = {}, {}, list[str](), threading.Event()
        command = ["unshare", "--pid", "--fork", "--kill-child", "--mount-proc", PYTHON, "-m", local.HUB, "-"]
        self._hubs = [
            subprocess.Popen(
                self._cluster.inside(pod_name(block), *command),
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                encoding="utf-8",
                errors="replace",
                start_new_session=True,
            )
            for block in range(1, len(addresses) + 1)
        ]
        for block in range(1, len(addresses) + 1):
            threading.Thread(target=self._feed, args=(job, block, over), daemon=True).start()
            if block > 1:
                threading.Thread(target=self._listen, args=(job, block, failures, over), daemon=True).start()
        threading.Thread(target=self._watch, args=(over,), daemon=True).start()
        try:
            other = self._follow(self._hubs[0].stdout or [])
            if self._hubs[0].wait():
                raise EnvironmentFailure(with_log(_lost(job, 1, "the connection to it closed"), other))
        except EnvironmentFailure as failure:
            raise EnvironmentFailure(self._explain(job, [*failures, str(failure)][0])) from failure
        finally:
            over.set()
            self._clear()
        trial = self._fetch_result(job)
        trial.startup = trial.ready - began
        return trial

    def _fetch_result(self, job: Job) -> Trial:
        for _ in range(ATTEMPTS):
            with contextlib.suppress(OSError, EOFError, ValueError, zlib.error, subprocess.TimeoutExpired):
                return Trial.unpacked(self._output(1, START_DEADLINE, "cat", job.result))
        raise EnvironmentFailure(
            self._explain(job, f"the trial could not be fetched from the pod {pod_name(1)}")
        )

    def _output(self, block: int, deadline: float, *command: str | Path) -> bytes:
        argv = self._cluster.inside(pod_name(block), *command)
        return subprocess.run(argv, input=b"", capture_output=True, timeout=deadline).stdout

    def _feed(self, job: Job, block: int, over: threading.Event) -> None:
        """A hub ends when its input closes or falls silent, as it does when this command or its machine is gone."""
        hub, line = self._hubs[block - 1], job.model_copy(update={"block": block}).model_dump_json()
        with contextlib.suppress(OSError, ValueError):
            if hub.stdin:
                with hub.stdin:
                    print(line, file=hub.stdin, flush=True)
                    while not over.wait(HEARTBEAT):
                        print(file=hub.stdin, flush=True)

    def _listen(self, job: Job, block: int, failures: list[str], over: threading.Event) -> None:
        """A hub that does not conduct ends only when it fails."""
        hubs = self._hubs
        try:
            said = self._follow(hubs[block - 1].stdout or [])
            cause = with_log(_lost(job, block, "the connection to it closed"), said)
        except EnvironmentFailure as failure:
            cause = f"the pod {pod_name(block)}: {failure}"
        if not over.is_set():
            failures.append(cause)
            hubs[0].kill()

    def _watch(self, over: threading.Event) -> None:
        """A machine that loses power closes no connection."""
        hubs = self._hubs
        while not over.wait(HEARTBEAT):
            if self._note_losses() and not over.is_set():
                for hub in hubs:
                    hub.kill()

    def _note_losses(self) -> bool:
        with contextlib.suppress(EnvironmentFailure):
            found = self._cluster.pods()
            for block in range(1, len(self._hubs) + 1):
                if cause := pods.trouble(found.get(pod_name(block))):
                    self._lost[block] = cause
        return bool(self._lost)

    def _explain(self, job: Job, otherwise: str) -> str:
        return _lost(job, *min(self._lost.items())) if self._note_losses() else otherwise

    def _hold(self) -> bool:
        return False

    def _clear(self) -> None:
        """The next trial's hubs need the ports of these."""
        for block, hub in enumerate(self._hubs, 1):
            with contextlib.suppress(subprocess.TimeoutExpired):
                hub.wait(0 if block in self._lost else tools.DEADLINE / 4)
            hub.kill()
            hub.wait()

    def _remove(self) -> None:
        if self._namespace:
            self._namespace.delete()

    def _whole_log(self, node: str) -> bytes:
        if not self._job or node not in self._job.plan.nodes:
            return b""
        return self._logs_of(self._job.block_of(node)).get(node, b"")

    def _log_of(self, node: str) -> list[str]:
        self._note_losses()
        return self._whole_log(node).decode(errors="replace").splitlines()[-LOG_LINES:]

    def _logs_of(self, block: int) -> dict[str, bytes]:
        """Nothing from a pod that is lost, nor from any once the cluster has failed to answer."""
        with self._fetching:
            if block not in self._logs and block not in self._lost and self._job and not self._is_silent:
                found = self._logs[block] = {}
                pack = 'cd "$0" && find . -maxdepth 1 -name "*.log" | tar --create --gzip --files-from=-'
                try:
                    packed = self._output(block, LOGS_DEADLINE, "sh", "-c", pack, self._job.trial_folder)
                    with tarfile.open(fileobj=io.BytesIO(packed)) as archive:
                        for entry in archive:
                            if file := archive.extractfile(entry):
                                found[Path(entry.name).stem] = logs.cut(file.read(), logs.NODE_BYTES)
                except (tarfile.TarError, EOFError, subprocess.TimeoutExpired) as error:
                    self._is_silent = isinstance(error, subprocess.TimeoutExpired)
            return self._logs.get(block, {})

    def _build(self) -> str:
        """Its tag follows from its content, so no machine runs an older one that it has kept."""
        prerequisites.check_docker([TARGET], self.notify, needs_compose=False)
        digest = images.ensure([TARGET], self.notify)[TARGET].rpartition(":")[2]
        registry = os.environ.get("SECBED_REGISTRY", "").rstrip("/")
        image = f"{registry}/" * bool(registry) + f"{images.tag(TARGET)}:{digest[:12]}"
        tools.run([dockerd.client(), "tag", images.tag(TARGET), image])
        if registry:
            self.notify(Notice(kind="progress", text=f"pushing {image}"))
            tools.stream([dockerd.client(), "push", image], lambda _: None)
        return image

    def _await_pods(self, image: str) -> list[dict[str, Any]]:
        deadline, said = time.monotonic() + START_DEADLINE, ""
        names = [pod_name(block) for block in range(1, self._blocks + 1)]
        while True:
            found = self._cluster.pods()
            causes = {name: cause for name in names if (cause := pods.trouble(found.get(name)))}
            if not causes:
                return [found[name] for name in names]
            for name, cause in causes.items():
                if cause.startswith(pods.HOPELESS):
                    raise EnvironmentFailure(
                        f"the pod {name} cannot start ({cause}). Its machine needs the image {image}: "
                        "set SECBED_REGISTRY to a registry that the cluster pulls from, or load the image there"
                    )
                has_ended = name not in found or found[name]["status"]["phase"] in ("Failed", "Succeeded")
                if has_ended or time.monotonic() > deadline:
                    raise EnvironmentFailure(f"the pod {name} did not start ({cause})")
            if said != (said := f"waiting for {len(causes)} pods ({min(causes.values())})"):
                self.notify(Notice(kind="progress", text=said))
            time.sleep(0.5)

    def _send_files(self) -> None:
        with tempfile.TemporaryDirectory(prefix="secbed-") as folder, tempfile.TemporaryFile() as archive:
            staging.copy(self._staged, Path(folder, "project"))
            with tarfile.open(fileobj=archive, mode="w") as tar:
                tar.add(Path(folder, "project"), "project")
            for block in range(1, self._blocks + 1):
                archive.seek(0)
                unpack = ["tar", "--extract", "--no-same-owner", f"--directory={pods.FOLDER}"]
                tools.stream(self._cluster.inside(pod_name(block), *unpack), lambda _: None, stdin=archive)


def _lost(job: Job, block: int, cause: str) -> str:
    names = job.plan.blocks.get(block, [])
    more = f" and {len(names) - 3} more" * (len(names) > 3)
    nodes = f", and with it the nodes {', '.join(names[:3])}{more}" if names else ""
    return f"the pod {pod_name(block)} was lost ({cause}){nodes}"


def _refuse(plan: Plan) -> None:
    local.refuse_what_needs_docker(plan, Kubernetes.name)
    for name, node in plan.nodes.items():
        if node.pin is not None or node.image in FOREIGN_IMAGES:
            what = (
                f"cannot `pin` {name}" if node.pin is not None else f"lacks the image {node.image} of {name}"
            )
            raise EnvironmentFailure(f"the kubernetes engine {what}; use --engine docker")


def _count(plans: Sequence[Plan]) -> int:
    most = max(len(plan.nodes) for plan in plans)
    named = max(max(plan.blocks) for plan in plans)
    text = os.environ.get("SECBED_PODS") or str(max(math.ceil(most / NODES_IN_A_POD), named))
    if not text.isdecimal() or int(text) < named:
        raise BadInput(f"SECBED_PODS={text}: expected a whole number, and at least {named}")
    return max(min(int(text), most), named)


def _extra() -> dict[str, Any]:
    if not (file := os.environ.get("SECBED_POD_SPEC")):
        return {}
    source = Source.read(Path(file))
    if not isinstance(source.data, dict):
        raise source.error((), "expected keys of a pod's spec, such as nodeSelector")
    return source.data


def _address(pod: dict[str, Any]) -> str:
    for each in pod["status"]["podIPs"]:
        if ip_address(each["ip"]).version == 4:
            return str(each["ip"])
    raise EnvironmentFailure(f"the pod {pod['metadata']['name']} has no IPv4 address, which the engine needs")
