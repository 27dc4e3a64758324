"""The `docker` engine: each trial is a Compose project."""

import functools
import os
import re
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from secbed import paths, terminal
from secbed.engines import bases, compose, images, layered, tools
from secbed.engines.base import LOG_LINES, Engine, Running, listen, refuse_placement
from secbed.engines.layout import GRAFANA, PAGE, SCENARIO_LABEL, Site
from secbed.errors import EnvironmentFailure
from secbed.notices import Notice, with_log
from secbed.plan.model import Plan
from secbed.trial import Trial

PROJECT_LABEL = "com.docker.compose.project"
SERVICE_LABEL = "com.docker.compose.service"
PLAN_FILE = "/plan.json"
TRIAL_FILE = "/tmp/trial.json.gz"
SECONDS_FOR_A_NODE = 5
SECONDS_TO_RETURN = 30
KINDS = ("container", "network", "volume")
# With 100 at once, Docker 20.10 has lost count of a network's endpoints.
REMOVED_AT_ONCE = 8

_REMEDIES = {
    "/dev/net/tun": "Links need the TUN driver: run `sudo modprobe tun`.",
    "address pool": "Docker has no subnet left: run `secbed down` or `docker network prune`.",
    "port is already allocated": "Run `secbed down`, or choose another port as the README says.",
}


@dataclass(frozen=True)
class _Running(Running):
    project: str

    def logs(self, node: str, follow: bool) -> list[str]:
        return ["docker", "logs", f"--follow={follow}", _container(self.project, node)]

    def enter(self, node: str) -> list[str]:
        return [
            "docker",
            "exec",
            "--interactive",
            f"--tty={os.isatty(0) and os.isatty(1)}",
            _container(self.project, node),
        ]


class Docker(Engine):
    name = "docker"

    def prepare(self, plans: Sequence[Plan], watched: bool) -> dict[str, str]:
        check_host()
        refuse_placement(plans, self.name)
        self._sites = list(compose.SITES) if watched else []
        # Ports of another machine's engine cannot be tried from here.
        for site in self._sites if os.environ.get("DOCKER_HOST", "unix:").startswith("unix:") else []:
            listen(site).close()
        targets = {node.image for plan in plans for node in plan.nodes.values()}
        self._ids = images.ensure({*targets, "conductor", *(["prometheus"] if watched else [])}, self.tell)
        self._ids |= layered.ensure(plans, self.tell)
        if watched and not bases.pull(compose.GRAFANA_IMAGE, self.tell):
            self.tell(
                Notice(
                    kind="say", text=f"Grafana is left out, since {compose.GRAFANA_IMAGE} cannot be pulled."
                )
            )
            self._sites.remove(GRAFANA)
        return self._ids

    def play(self, plan: Plan) -> Trial:
        began = time.time()
        with tempfile.TemporaryDirectory(prefix="secbed-") as folder:
            conductor = self._start(plan, [PLAN_FILE, f"--out={TRIAL_FILE}"], Path(folder))
            trial = self._collect(conductor, Path(folder), began)
        self.tell(Notice(kind="progress", text="removing the containers"))
        # Volumes last for the sweep.
        remove(f"{PROJECT_LABEL}={self.project}", ("container", "network"))
        return trial

    def up(self, plan: Plan, detach: bool) -> None:
        with tempfile.TemporaryDirectory(prefix="secbed-") as folder:
            conductor = self._start(plan, [PLAN_FILE], Path(folder))
        self._restarts = not plan.soak.duration
        self._watch(conductor, {site: self._published(site) for site in self._sites}, detach)

    @classmethod
    def down(cls, scenario: str | None) -> int:
        if complaint():
            return 0
        label = f"{SCENARIO_LABEL}={scenario}" if scenario else SCENARIO_LABEL
        projects = {
            name for kind in KINDS for name in listed(kind, label, f'{{{{.Label "{PROJECT_LABEL}"}}}}')
        }
        remove(label, KINDS)
        return len(projects)

    @classmethod
    def running(cls) -> Iterable[Running]:
        if complaint():
            return
        labels = "\t".join(
            f'{{{{.Label "{label}"}}}}' for label in (SCENARIO_LABEL, PROJECT_LABEL, SERVICE_LABEL)
        )
        listing = tools.run(
            ["docker", "ps", f"--filter=label={SCENARIO_LABEL}", f"--format={labels}\t{{{{.Ports}}}}"]
        )
        rows = [line.split("\t") for line in listing.splitlines()]
        for scenario, project, service, ports in rows:
            if service == "conductor" and (port := re.search(rf":(\d+)->{PAGE.port}/", ports)):
                yield _Running(scenario, int(port[1]), [row[2] for row in rows if row[1] == project], project)

    def _start(self, plan: Plan, arguments: list[str], folder: Path) -> str:
        """Gives the conductor's container."""
        file = folder / "docker-compose.yml"
        file.write_text(compose.managed(plan, self._ids, arguments, self._sites), encoding="utf-8")
        (folder / "plan.json").write_text(plan.model_dump_json(), encoding="utf-8")
        command = [*compose_command(), "--project-name", self.project, "--file", str(file)]
        deadline = tools.DEADLINE + SECONDS_FOR_A_NODE * len(plan.nodes)
        self.tell(Notice(kind="progress", text=f"starting {len(plan.nodes)} nodes"))
        try:
            tools.run([*command, "up", "--no-start"], deadline=deadline)
            conductor = self._container("conductor")
            # A copy, unlike a mount, also reaches an engine on another machine. The conductor cannot read others' files.
            (folder / "plan.json").chmod(0o644)
            tools.run(["docker", "cp", folder / "plan.json", f"{conductor}:{PLAN_FILE}"])
            for here, there in compose.GRAFANA_FOLDERS.items() if GRAFANA in self._sites else []:
                tools.run(["docker", "cp", f"{paths.ROOT / here}/.", f"{self._container('grafana')}:{there}"])
            tools.run([*command, "start"], deadline=deadline)
        except EnvironmentFailure as error:
            remedies = [remedy for sign, remedy in _REMEDIES.items() if sign in str(error)]
            raise EnvironmentFailure("\n".join([str(error), *remedies])) from error
        return conductor

    def _collect(self, conductor: str, folder: Path, began: float) -> Trial:
        self._watch(conductor, {}, detach=False)
        tools.run(["docker", "cp", f"{conductor}:{TRIAL_FILE}", folder])
        trial = Trial.load(folder / Path(TRIAL_FILE).name)
        trial.startup = trial.ready - began
        return trial

    def _watch(self, conductor: str, sites: dict[Site, int], detach: bool) -> None:
        since: str | None = "0"
        while since:
            with subprocess.Popen(
                ["docker", "logs", "--follow", f"--since={since}", conductor],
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
            since = _await_return(conductor) if self._comes_back else None
        if self._restarts or tools.attempt(["docker", "wait", conductor]).stdout.strip() != "0":
            raise EnvironmentFailure(with_log("the conductor was stopped, or failed", other))

    def _container(self, service: str) -> str:
        return _container(self.project, service)

    def _published(self, site: Site) -> int:
        found = tools.attempt(["docker", "port", self._container(site.service), str(site.port)])
        if found.returncode:
            raise EnvironmentFailure(with_log(f"{site.service} ended at once", self._log_of(site.service)))
        return int(found.stdout.rpartition(":")[2])

    def _log_of(self, node: str) -> list[str]:
        found = tools.attempt(["docker", "logs", f"--tail={LOG_LINES}", self._container(node)])
        return [] if found.returncode else (found.stdout + found.stderr).splitlines()

    def _remove(self) -> None:
        if not complaint():
            remove(f"{PROJECT_LABEL}={self.project}", KINDS)


def complaint() -> str | None:
    """Why no Docker engine answers, if none does."""
    if not shutil.which("docker"):
        return f"docker is missing; {tools.remedy('docker')}"
    found = tools.attempt(["docker", "version", "--format={{.Server.Version}}"])
    if found.returncode == 0:
        return None
    if "permission denied" in found.stderr.lower():
        return "Docker refuses this user; run `sudo usermod -aG docker $USER` and log in again"
    return "no Docker engine answers; start Docker Desktop, or run `sudo systemctl start docker`"


def check_host() -> None:
    if cause := complaint():
        raise EnvironmentFailure(cause)
    compose_command()


@functools.cache
def compose_command() -> tuple[str, ...]:
    if tools.attempt(["docker", "compose", "version"]).returncode == 0:
        return ("docker", "compose")
    tools.require("docker-compose")
    return ("docker-compose",)


def _await_return(container: str) -> str | None:
    """When it started again, or None if it is gone or stays stopped. An engine may be away for any time."""
    deadline = time.monotonic() + SECONDS_TO_RETURN
    while time.monotonic() < deadline:
        time.sleep(1)
        found = tools.attempt(
            ["docker", "inspect", "--format={{.State.Status}} {{.State.StartedAt}}", container]
        )
        status, _, started = found.stdout.strip().partition(" ")
        if status == "running":
            return started
        if "no such" in found.stderr.lower():
            return None
        if status != "exited":
            deadline = time.monotonic() + SECONDS_TO_RETURN
    return None


def _container(project: str, service: str) -> str:
    labels = [f"{PROJECT_LABEL}={project}", f"{SERVICE_LABEL}={service}"]
    return tools.run(["docker", "ps", "-aq", *(f"--filter=label={label}" for label in labels)]).strip()


def listed(kind: str, label: str, template: str, client: Sequence[str] = ("docker",)) -> list[str]:
    every = ["--all"] if kind == "container" else []
    return tools.run([*client, kind, "ls", *every, f"--filter=label={label}", f"--format={template}"]).split()


def remove(label: str, kinds: Sequence[str], client: Sequence[str] = ("docker",)) -> None:
    """Until nothing is listed, since the engine finishes what an interrupted Compose asked of it."""
    failing_since = None
    while True:
        removals = []
        for kind in kinds:
            names = listed(kind, label, "{{.Name}}" if kind == "volume" else "{{.ID}}", client)
            flags = ["--force", "--volumes"] if kind == "container" else []
            for first in range(0, len(names), REMOVED_AT_ONCE):
                removals.append(
                    tools.attempt([*client, kind, "rm", *flags, *names[first:][:REMOVED_AT_ONCE]])
                )
        if not removals:
            return
        if not (errors := "".join(done.stderr for done in removals)):
            continue
        failing_since = failing_since or time.monotonic()
        waited = time.monotonic() - failing_since
        # An empty network does no harm, and must not cost a finished trial.
        if len(removals) == 1 and "active endpoints" in errors and waited > SECONDS_FOR_A_NODE:
            remedy = "Docker has lost count of an empty network's users. Restart it, then run `secbed down`"
            terminal.say(f"{remedy}: {errors.strip()}", stderr=True)
            return
        if waited > tools.DEADLINE:
            raise EnvironmentFailure(f"cannot clean up; try `secbed down`: {errors}")
        time.sleep(0.2)
