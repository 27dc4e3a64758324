"""The `docker` engine: each trial is a Compose project, on Docker or Podman."""

import os
import re
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from secbed.common import paths
from secbed.common.errors import EnvironmentFailure
from secbed.plan.model import Plan
from secbed.results.trial import Trial
from secbed.run.engines import (
    base_images,
    capacity,
    compose,
    dockerd,
    images,
    layered,
    podman,
    prerequisites,
    staging,
    tools,
)
from secbed.run.engines.dockerd import PROJECT_LABEL, SERVICE_LABEL
from secbed.run.engines.engine import Engine, Running, listen, refuse_placement
from secbed.run.engines.host import Host, describe_cpu
from secbed.run.layout import GRAFANA, HOLD_LABEL, PAGE, SCENARIO_LABEL, SITES, Site, scenario_filter
from secbed.run.notices import LOG_LINES, Notice, with_log

PLAN_FILE = "/plan.json"
TRIAL_FILE = "/tmp/trial.json.gz"
SECONDS_FOR_A_NODE = 5
KINDS = ("container", "network", "volume")

_REMEDIES = {
    "/dev/net/tun": "Links need the TUN driver: run `sudo modprobe tun`.",
    "address pool": "Docker has no subnet left: run `secbed down` or `docker network prune`.",
    "port is already allocated": "Run `secbed down`, or choose other ports with the variables SECBED_*_PORT.",
}


@dataclass(frozen=True)
class _Running(Running):
    project: str

    def logs(self, node: str, follow: bool) -> list[str]:
        return [dockerd.client(), "logs", f"--follow={follow}", dockerd.container(self.project, node)]

    def enter(self, node: str) -> list[str]:
        return [
            dockerd.client(),
            "exec",
            "--interactive",
            f"--tty={os.isatty(0) and os.isatty(1)}",
            dockerd.container(self.project, node),
        ]


class Docker(Engine):
    name = "docker"

    def prepare(self, plans: Sequence[Plan], watched: bool) -> dict[str, str]:
        refuse_placement(plans, self.name)
        self._stage(plans)
        targets = {node.image for plan in plans for node in plan.nodes.values()}
        targets |= {"conductor", *(["prometheus"] if watched else [])}
        prerequisites.check_docker(targets, self.notify)
        capacity.refuse_containers(max(plans, key=lambda plan: len(plan.nodes)), dockerd.info(), watched)
        if dockerd.client() == "podman":
            podman.refuse_unenforced_limits(plans)
        self._sites = list(SITES) if watched else []
        # Ports of another machine's engine cannot be tried from here.
        for site in self._sites if os.environ.get("DOCKER_HOST", "unix:").startswith("unix:") else []:
            listen(site).close()
        self._ids = images.ensure(targets, self.notify)
        self._ids |= layered.ensure(plans, self.notify)
        if watched and (error := base_images.try_pull(compose.GRAFANA_IMAGE, self.notify)):
            self.notify(Notice(kind="say", text=f"Grafana is left out, since {error}"))
            self._sites.remove(GRAFANA)
        return self._ids

    def host(self) -> Host:
        """Asks the engine, which may be in a virtual machine or on another computer."""
        info = dockerd.info()
        # `docker info` lacks the processor's model, but a container sees it.
        container = [
            dockerd.client(),
            "run",
            "--rm",
            "--network=none",
            "--entrypoint=cat",
            images.tag("conductor"),
        ]
        return Host(
            kernel=f"{info['OSType'].capitalize()} {info['KernelVersion']}",
            cpu=describe_cpu(tools.run([*container, "/proc/cpuinfo"]), info["Architecture"]),
            cores=info["NCPU"],
        )

    def _play(self, plan: Plan, may_hold: bool) -> Trial:
        began = time.time()
        with tempfile.TemporaryDirectory(prefix="secbed-") as folder:
            conductor = self._start(plan, [PLAN_FILE, f"--out={TRIAL_FILE}"], Path(folder), may_hold)
            return self._collect(conductor, Path(folder), began)

    def _hold(self) -> bool:
        """Nodes outlast their conductor, and `running` knows them by their label."""
        if dockerd.why_unavailable():
            return False
        if conductor := self._container("conductor"):
            tools.attempt([dockerd.client(), "stop", conductor])
        listing = [dockerd.client(), "ps", "-q", f"--filter=label={PROJECT_LABEL}={self.project}"]
        return bool(tools.attempt(listing).stdout.strip())

    def _clear(self) -> None:
        self.notify(Notice(kind="progress", text="removing the containers"))
        # Volumes stay, since later trials reuse the keys in `{sweep}`.
        dockerd.remove(f"{PROJECT_LABEL}={self.project}", ("container", "network"))

    def up(self, plan: Plan, detach: bool) -> None:
        with tempfile.TemporaryDirectory(prefix="secbed-") as folder:
            conductor = self._start(plan, [PLAN_FILE], Path(folder))
        self._restarts = not plan.soak.duration
        self._watch(conductor, {site: self._published(site) for site in self._sites}, detach)

    @classmethod
    def down(cls, scenario: str | None) -> int:
        if dockerd.why_unavailable():
            return 0
        label = scenario_filter(scenario)
        projects = dockerd.projects(label, KINDS)
        dockerd.remove(label, KINDS)
        return len(projects)

    @classmethod
    def running(cls) -> Iterable[Running]:
        if dockerd.why_unavailable():
            return
        labels = "\t".join(
            f'{{{{.Label "{label}"}}}}'
            for label in (SCENARIO_LABEL, PROJECT_LABEL, SERVICE_LABEL, HOLD_LABEL)
        )
        listing = tools.run(
            [dockerd.client(), "ps", f"--filter=label={SCENARIO_LABEL}", f"--format={labels}\t{{{{.Ports}}}}"]
        )
        rows = [line.split("\t") for line in listing.splitlines()]
        for scenario, project, service, _, ports in rows:
            if service == "conductor" and (port := re.search(rf":(\d+)(-\d+)?->{PAGE.port}\b", ports)):
                yield _Running(scenario, int(port[1]), [row[2] for row in rows if row[1] == project], project)
        for scenario, project in {(row[0], row[1]) for row in rows if row[3]}:
            if "conductor" not in (nodes := [row[2] for row in rows if row[1] == project]):
                yield _Running(scenario, None, nodes, project)

    def _start(self, plan: Plan, arguments: list[str], folder: Path, may_hold: bool = False) -> str:
        """Gives the conductor's container."""
        file = folder / "docker-compose.yml"
        file.write_text(compose.managed(plan, self._ids, arguments, self._sites, may_hold), encoding="utf-8")
        (folder / "plan.json").write_text(plan.model_dump_json(), encoding="utf-8")
        project = ["--project-name", self.project, "--file", str(file)]
        deadline = tools.DEADLINE + SECONDS_FOR_A_NODE * len(plan.nodes)
        self.notify(Notice(kind="progress", text=f"starting {len(plan.nodes)} nodes"))
        try:
            dockerd.compose([*project, "up", "--no-start"], deadline)
            conductor = self._container("conductor")
            # A copy, unlike a mount, also reaches an engine on another machine. The conductor cannot read others' files.
            (folder / "plan.json").chmod(0o644)
            tools.run([dockerd.client(), "cp", folder / "plan.json", f"{conductor}:{PLAN_FILE}"])
            for here, there in compose.GRAFANA_FOLDERS.items() if GRAFANA in self._sites else []:
                tools.run(
                    [
                        dockerd.client(),
                        "cp",
                        f"{paths.ROOT / here}/.",
                        f"{self._container('grafana')}:{there}",
                    ]
                )
            self._send_files(plan, folder, lambda name: ((dockerd.client(),), self._container(name)))
            dockerd.compose([*project, "start"], deadline)
        except EnvironmentFailure as error:
            remedies = [remedy for sign, remedy in _REMEDIES.items() if sign in str(error)]
            raise EnvironmentFailure("\n".join([str(error), *remedies])) from error
        return conductor

    def _send_files(
        self, plan: Plan, folder: Path, locate: Callable[[str], tuple[Sequence[str], str]]
    ) -> None:
        """Copies the files of `{here}` in. `locate` gives a node's `docker` command and its container."""
        if not (names := [name for name, node in plan.nodes.items() if node.files]):
            return
        staging.copy(self._staged, folder / "project")
        tar = folder / "project.tar"
        with tar.open("wb") as out:
            staging.write_tar(folder / "project", out)
        for client, container in map(locate, names):
            with tar.open("rb") as content:
                tools.stream([*client, "cp", "-", f"{container}:/"], lambda _: None, stdin=content)

    def _collect(self, conductor: str, folder: Path, began: float) -> Trial:
        self._watch(conductor, {}, detach=False)
        tools.run([dockerd.client(), "cp", f"{conductor}:{TRIAL_FILE}", folder])
        trial = Trial.load(folder / Path(TRIAL_FILE).name)
        trial.startup = trial.ready - began
        return trial

    def _watch(self, conductor: str, sites: dict[Site, int], detach: bool) -> None:
        since: str | None = "0"
        while since:
            with subprocess.Popen(
                [dockerd.client(), "logs", "--follow", f"--since={since}", conductor],
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                encoding="utf-8",
                start_new_session=True,
            ) as logs:
                try:
                    other = self._follow(logs.stdout or [], sites, detach)
                finally:
                    logs.kill()
            if self._detached:
                return
            since = dockerd.await_return(conductor) if self._comes_back else None
        if self._restarts or tools.attempt([dockerd.client(), "wait", conductor]).stdout.strip() != "0":
            raise EnvironmentFailure(with_log("the conductor was stopped, or failed", other))

    def _container(self, service: str) -> str:
        return dockerd.container(self.project, service)

    def _published(self, site: Site) -> int:
        found = tools.attempt([dockerd.client(), "port", self._container(site.service), str(site.port)])
        if found.returncode:
            raise EnvironmentFailure(with_log(f"{site.service} ended at once", self._log_of(site.service)))
        return int(found.stdout.rpartition(":")[2])

    def _log_of(self, node: str) -> list[str]:
        found = tools.attempt([dockerd.client(), "logs", f"--tail={LOG_LINES}", self._container(node)])
        return [] if found.returncode else (found.stdout + found.stderr).splitlines()

    def _whole_log(self, node: str) -> bytes:
        container = self._container(node)
        return dockerd.log(container) if container else b""

    def _remove(self) -> None:
        if not dockerd.why_unavailable():
            dockerd.remove(f"{PROJECT_LABEL}={self.project}", KINDS)
