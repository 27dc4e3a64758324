"""The `local` engine: nodes in Linux namespaces, which all end with the hub that made them."""

import contextlib
import hashlib
import os
import select
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from secbed.common import paths
from secbed.common.errors import EnvironmentFailure
from secbed.plan.commands import PROJECT
from secbed.plan.model import Plan
from secbed.results.trial import Trial
from secbed.run.engines import binaries, capacity, inputs, prerequisites, scratch, staging, tools
from secbed.run.engines.engine import Engine, Running, listen, refuse_placement, slug, uninterrupted
from secbed.run.engines.host import Host, this_host
from secbed.run.engines.job import Job
from secbed.run.layout import AUDIENCE, PAGE, PROMETHEUS, Site
from secbed.run.notices import LOG_LINES, Notice, with_log

HUB = "secbed.entrypoints.hub"


@dataclass(frozen=True)
class _Running(Running):
    folder: Path

    def logs(self, node: str, follow: bool) -> list[str]:
        return ["tail", "--lines=+1", *(["--follow"] if follow else []), str(self.folder / f"{node}.log")]

    def enter(self, node: str) -> list[str]:
        """The node's first process is the `secbed-node` that writes its log."""
        log = self.folder / f"{node}.log"
        for entry in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                if (entry / "comm").read_bytes() == b"secbed-node\n" and log.samefile(entry / "fd" / "2"):
                    as_root = ["--user", "--preserve-credentials"] if os.getuid() else []
                    namespaces = ["--net", "--mount", "--uts", "--ipc", "--pid"]
                    return ["nsenter", f"--target={entry.name}", *as_root, *namespaces, "--"]
        raise EnvironmentFailure(f"the node {node} has ended")


class Local(Engine):
    name = "local"
    _scratch: scratch.Scratch | None = None
    _hub: tuple[subprocess.Popen[str], Job] | None = None

    @property
    def _folder(self) -> Path:
        return Path(tempfile.gettempdir(), self.project)

    def prepare(self, plans: Sequence[Plan], watched: bool) -> dict[str, str]:
        prerequisites.check_local(watched, self.notify)
        refuse_placement(plans, self.name)
        for plan in plans:
            refuse_what_needs_docker(plan, self.name)
            capacity.refuse(plan)
            for name, node in plan.nodes.items():
                if node.pin is not None and node.pin not in os.sched_getaffinity(0):
                    raise EnvironmentFailure(
                        f"{name} is pinned to core {node.pin}, which this host does not offer"
                    )
        programs = {"secbed-node"}.union(*(plan.executables for plan in plans))
        # Those beside a role are among the inputs.
        programs = {name for name in programs if not name.startswith(f"{PROJECT}/")}
        self._stage(plans)
        self._bin = binaries.build(programs, self.notify)
        ids = {}
        for name in sorted(programs):
            found = shutil.which(name, path=f"{self._bin}:{paths.TOOLS}:{paths.UPSTREAM}:{tools.SYSTEM_PATH}")
            if not found:
                raise EnvironmentFailure(
                    f"the local engine has no images, and this host has no {name}: install it, or use --engine docker"
                )
            with Path(found).open("rb") as file:
                ids[name] = f"sha256:{hashlib.file_digest(file, 'sha256').hexdigest()}"
        self._command_text = inputs.command_text(plans)
        # A script beside a role may name files of the host too.
        beside_roles = {
            Path(plan.folder, name) for plan in plans for n in plan.nodes.values() for name in n.files
        }
        self._command_text += "".join(f"\n{file}" for file in sorted(filter(Path.is_file, beside_roles)))
        scratch.remove_abandoned()
        self._scratch = scratch.Scratch(self._folder)
        if any(plan.folder for plan in plans):
            staging.copy(self._staged, self._folder / "project")
        return ids

    def host(self) -> Host:
        return this_host()

    def inputs(self) -> set[Path]:
        folders = [self._bin, paths.TOOLS, *map(Path, tools.SYSTEM_PATH.split(":")[:2])]
        named = inputs.find(self._command_text, folders)
        return {self._bin / "secbed-node", *named, *super().inputs()}

    def _play(self, plan: Plan, may_hold: bool) -> Trial:
        began = time.time()
        job = Job(plan=plan, bin=self._bin, folder=self._folder, hold=may_hold)
        self._conduct(job, {}, detach=False)
        trial = Trial.load(job.result)
        trial.startup = trial.ready - began
        return trial

    def up(self, plan: Plan, detach: bool) -> None:
        with listen(PAGE) as page, listen(AUDIENCE) as audience, listen(PROMETHEUS) as prometheus:
            self.notify(Notice(kind="say", text="Grafana is left out, since the local engine has no images."))
            listeners = (page.fileno(), audience.fileno(), prometheus.fileno())
            job = Job(
                plan=plan,
                bin=self._bin,
                folder=self._folder,
                listeners=listeners,
                page_port=page.getsockname()[1],
            )
            self._conduct(job, {PAGE: page, AUDIENCE: audience, PROMETHEUS: prometheus}, detach)

    @classmethod
    def down(cls, scenario: str | None) -> int:
        pattern = f"secbed-{slug(scenario) if scenario else '*'}-{'[0-9a-f]' * 6}"
        projects = set()
        for pid, job in _hubs():
            if job.parent.parent.match(pattern):
                _kill(pid)
                projects.add(job.parent.parent)
        for folder in Path(tempfile.gettempdir()).glob(pattern):
            if (folder / "trial" / "job.json").exists() and folder.stat().st_uid == os.getuid():
                projects.add(folder)
        for folder in projects:
            shutil.rmtree(folder, ignore_errors=True)
        scratch.remove_abandoned()
        return len(projects)

    @classmethod
    def running(cls) -> Iterator[Running]:
        for file in {file for _, file in _hubs()}:
            with contextlib.suppress(FileNotFoundError):
                job = Job.model_validate_json(file.read_bytes())
                if job.listeners or job.held.exists():
                    port = job.page_port or None
                    yield _Running(job.plan.scenario, port, list(job.plan.nodes), job.trial_folder)

    def _conduct(self, job: Job, sites: dict[Site, socket.socket], detach: bool) -> None:
        self._clear()
        shutil.rmtree(job.trial_folder, ignore_errors=True)
        job.trial_folder.mkdir()
        file = job.trial_folder / "job.json"
        file.write_text(job.model_dump_json(), encoding="utf-8")
        tied = [] if detach or job.hold else [tools.require("setpriv"), "--pdeathsig=KILL"]
        hub = subprocess.Popen(
            [*tied, *tools.unshare(), sys.executable, "-m", HUB, file],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            pass_fds=[*(job.listeners or ()), *([self._scratch.lock] if self._scratch else [])],
            env=os.environ
            | {
                "PATH": tools.search_path(),
                "OPENBLAS_NUM_THREADS": "1",  # its idle threads spin
                "PYTHONPATH": os.pathsep.join(
                    [str(paths.PACKAGE.parent), *filter(None, [os.environ.get("PYTHONPATH")])]
                ),
            },
            start_new_session=True,
        )
        self._hub = hub, job
        ports = {site: listener.getsockname()[1] for site, listener in sites.items()}
        other = self._follow(hub.stdout or [], ports, detach)
        stays = self._detached or (job.hold and job.result.exists())
        if not stays and hub.wait():
            raise EnvironmentFailure(with_log("the conductor was stopped, or failed", other))

    def _hold(self) -> bool:
        if not self._hub or self._hub[0].poll() is not None:
            return False
        self._hub[1].held.touch()
        return True

    def _clear(self) -> None:
        if self._hub and self._hub[0].poll() is None:
            with uninterrupted():
                for pid, found in _hubs():
                    if found.parent == self._hub[1].trial_folder:
                        _kill(pid)
                self._hub[0].wait()

    def _whole_log(self, node: str) -> bytes:
        log = self._folder / "trial" / f"{node}.log"
        return log.read_bytes() if log.exists() else b""

    def _log_of(self, node: str) -> list[str]:
        return self._whole_log(node).decode(errors="replace").splitlines()[-LOG_LINES:]

    def _remove(self) -> None:
        self._clear()
        if self._scratch:
            self._scratch.remove()


def refuse_what_needs_docker(plan: Plan, engine: str) -> None:
    for name, node in plan.nodes.items():
        if node.own_image:
            raise EnvironmentFailure(
                f"the {engine} engine runs no image of yours, and {name} has its own; use --engine docker, "
                "or name the program's files with {here}"
            )
        if node.cpus or node.memory:
            cap = "cpus" if node.cpus else "memory"
            raise EnvironmentFailure(
                f"the {engine} engine cannot enforce `{cap}` on {name}; use --engine docker"
            )


def _hubs() -> Iterator[tuple[int, Path]]:
    """Our hubs and their `unshare` parents, each with its job file."""
    for entry in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            argv = (entry / "cmdline").read_bytes().split(b"\0")[:-1]
            if argv[-3:-1] == [b"-m", HUB.encode()] and entry.stat().st_uid == os.getuid():
                yield int(entry.name), Path(os.fsdecode(argv[-1]))


def _kill(pid: int) -> None:
    """Kills a hub and waits. As the first process of its PID namespace, it ends only after all its nodes have."""
    with contextlib.suppress(ProcessLookupError), open(os.pidfd_open(pid), "rb") as handle:  # noqa: PTH123
        signal.pidfd_send_signal(handle.fileno(), signal.SIGKILL)
        select.select([handle], [], [], tools.DEADLINE)
