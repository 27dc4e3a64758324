"""The `docker` engine: each trial is a Compose project."""

import functools
import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

from secbed.engines import bases, compose, images, tools
from secbed.engines.base import LOG_LINES, Engine, listen
from secbed.engines.layout import GRAFANA, SCENARIO_LABEL, Site
from secbed.errors import EnvironmentFailure
from secbed.notices import Notice, with_log
from secbed.plan.model import Plan
from secbed.trial import Trial

PROJECT_LABEL = "com.docker.compose.project"
PLAN_FILE = "/plan.json"
TRIAL_FILE = "/tmp/trial.json.gz"
SECONDS_FOR_A_NODE = 5
KINDS = ("container", "network", "volume")

_REMEDIES = {
    "/dev/net/tun": "Links need the TUN driver: run `sudo modprobe tun`.",
    "address pool": "Docker has no subnet left: run `secbed down` or `docker network prune`.",
    "port is already allocated": "Run `secbed down`, or choose another port as the README says.",
}


class Docker(Engine):
    name = "docker"

    def prepare(self, plans: Sequence[Plan], watched: bool) -> dict[str, str]:
        check_host()
        self._sites = list(compose.SITES) if watched else []
        # Ports of another machine's engine cannot be tried from here.
        for site in self._sites if os.environ.get("DOCKER_HOST", "unix:").startswith("unix:") else []:
            listen(site).close()
        targets = {node.image for plan in plans for node in plan.nodes.values()}
        self._ids = images.ensure({*targets, "conductor", *(["prometheus"] if watched else [])}, self.tell)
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
            self._watch(conductor, {}, detach=False)
            tools.run(["docker", "cp", f"{conductor}:{TRIAL_FILE}", folder])
            trial = Trial.load(Path(folder, Path(TRIAL_FILE).name))
        trial.startup = trial.ready - began
        self.tell(Notice(kind="progress", text="removing the containers"))
        # Volumes last for the sweep.
        _remove(f"{PROJECT_LABEL}={self.project}", ("container", "network"))
        return trial

    def up(self, plan: Plan, detach: bool) -> None:
        with tempfile.TemporaryDirectory(prefix="secbed-") as folder:
            conductor = self._start(plan, [PLAN_FILE], Path(folder))
        self._watch(conductor, {site: self._published(site) for site in self._sites}, detach)

    @classmethod
    def down(cls, scenario: str | None) -> int:
        if complaint():
            return 0
        label = f"{SCENARIO_LABEL}={scenario}" if scenario else SCENARIO_LABEL
        projects = {
            name for kind in KINDS for name in _list(kind, label, f'{{{{.Label "{PROJECT_LABEL}"}}}}')
        }
        _remove(label, KINDS)
        return len(projects)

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
            tools.run([*command, "start"], deadline=deadline)
        except EnvironmentFailure as error:
            remedies = [remedy for sign, remedy in _REMEDIES.items() if sign in str(error)]
            raise EnvironmentFailure("\n".join([str(error), *remedies])) from error
        return conductor

    def _watch(self, conductor: str, sites: dict[Site, int], detach: bool) -> None:
        with subprocess.Popen(
            ["docker", "logs", "--follow", conductor],
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            start_new_session=True,
        ) as logs:
            try:
                other = self._follow(logs.stdout or [], sites, detach)
            finally:
                logs.kill()
        if not self._detached and tools.attempt(["docker", "wait", conductor]).stdout.strip() != "0":
            raise EnvironmentFailure(with_log("the conductor was stopped, or failed", other))

    def _container(self, service: str) -> str:
        labels = [f"{PROJECT_LABEL}={self.project}", f"com.docker.compose.service={service}"]
        return tools.run(["docker", "ps", "-aq", *(f"--filter=label={label}" for label in labels)]).strip()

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
            _remove(f"{PROJECT_LABEL}={self.project}", KINDS)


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


def _list(kind: str, label: str, template: str) -> list[str]:
    every = ["--all"] if kind == "container" else []
    return tools.run(
        ["docker", kind, "ls", *every, f"--filter=label={label}", f"--format={template}"]
    ).split()


def _remove(label: str, kinds: Sequence[str]) -> None:
    """Until nothing is listed, since the engine finishes what an interrupted Compose asked of it."""
    deadline = time.monotonic() + tools.DEADLINE
    while True:
        removals = []
        for kind in kinds:
            if names := _list(kind, label, "{{.Name}}" if kind == "volume" else "{{.ID}}"):
                flags = ["--force", "--volumes"] if kind == "container" else []
                patience = tools.DEADLINE + SECONDS_FOR_A_NODE * len(names)
                removals.append(tools.attempt(["docker", kind, "rm", *flags, *names], deadline=patience))
        if not removals:
            return
        if (errors := "".join(done.stderr for done in removals)) and time.monotonic() > deadline:
            raise EnvironmentFailure(f"cannot clean up; try `secbed down`: {errors}")
