"""The `swarm` engine: each trial is a Docker Swarm stack, spread over several machines."""

import json
import os
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from secrets import token_urlsafe
from typing import Any, NoReturn, TypeVar

from secbed.common.errors import BadInput, EnvironmentFailure
from secbed.plan.model import VXLAN_HEADERS, Node, Plan
from secbed.results.trial import Trial
from secbed.run.engines import base_images, compose, docker, dockerd, images, layered, prerequisites, tools
from secbed.run.engines.engine import Running
from secbed.run.layout import TOKEN_FOLDER, scenario_filter, token_digest
from secbed.run.notices import LOG_LINES, Notice

STACK_LABEL = "com.docker.stack.namespace"
HOSTS_VARIABLE = "SECBED_SWARM_HOSTS"

T = TypeVar("T")


@dataclass(frozen=True)
class _Machine:
    client: tuple[str, ...]  # the `docker` command that reaches its engine
    id: str


class Swarm(docker.Docker):
    name = "swarm"

    @property
    def _stack(self) -> str:
        """The stack's name. It is short, since joined to a node's name it must fit a DNS label."""
        return f"secbed-{self.project[-6:]}"

    def prepare(self, plans: Sequence[Plan], watched: bool) -> dict[str, str]:
        if watched:
            self.up(plans[0], detach=False)
        if not _is_manager():
            raise EnvironmentFailure(
                dockerd.why_unavailable() or "this engine manages no swarm; run `docker swarm init`"
            )
        self._machines = [_reach(client) for client in _clients()]
        self._stage(plans)
        nodes = [(name, node) for plan in plans for name, node in plan.nodes.items()]
        for name, node in nodes:
            if node.pin is not None:
                raise EnvironmentFailure(f"the swarm engine cannot `pin` {name}; use --engine docker")
            if (node.machine or 1) > len(self._machines):
                raise EnvironmentFailure(
                    f"{name} is placed on machine {node.machine}, but there are {len(self._machines)}; "
                    f"list the other engines in {HOSTS_VARIABLE}"
                )
        targets = {node.image for _, node in nodes if not node.own_image}
        prerequisites.check_docker({*targets, "conductor"}, self.notify, needs_compose=False)
        ids = {
            images.tag(target): found
            for target, found in images.ensure({*targets, "conductor"}, self.notify).items()
        }
        ids |= layered.ensure(plans, self.notify)
        for machine in self._machines[1:]:
            for tag in ids.keys() - {images.tag("conductor")}:
                self._bring(tag, ids[tag], machine)
        return ids

    def _play(self, plan: Plan, may_hold: bool) -> Trial:
        if may_hold:
            raise BadInput("the swarm engine has no `exec`, so it cannot hold nodes; use --engine docker")

        def locate(name: str) -> tuple[Sequence[str], str]:
            client = self._machines[(plan.nodes[name].machine or 1) - 1].client
            return client, _await(lambda: self._container(name, client), f"the node {name} did not start")

        began, plan, token = time.time(), self._placed(plan), token_urlsafe()
        self.notify(
            Notice(
                kind="progress", text=f"deploying {len(plan.nodes)} nodes on {len(self._machines)} machines"
            )
        )
        with tempfile.TemporaryDirectory(prefix="secbed-") as name:
            folder = Path(name)
            (folder / "digest").write_text(token_digest(token))
            (folder / "token").write_text(token)
            (folder / "plan.json").write_text(plan.model_dump_json(), encoding="utf-8")
            (folder / "stack.yml").write_text(compose.dump(self._stack_file(plan)), encoding="utf-8")
            deploy = [
                "docker",
                "stack",
                "deploy",
                "--resolve-image=never",
                "-c",
                str(folder / "stack.yml"),
                self._stack,
            ]
            tools.run(deploy, deadline=tools.DEADLINE + docker.SECONDS_FOR_A_NODE * len(plan.nodes))
            conductor = _await(lambda: self._container("conductor"), "the conductor did not start")
            self._send_files(plan, folder, locate)
            # Swarm's own configs are too small for a plan. The conductor waits for the token, so that goes last.
            for file in ("plan.json", "token"):
                (folder / file).chmod(0o644)
                tools.run(["docker", "cp", folder / file, f"{conductor}:/{file}"])
            return self._collect(conductor, folder, began)

    def _clear(self) -> None:
        _remove_stack(self._stack)

    def up(self, plan: Plan, detach: bool) -> NoReturn:
        raise EnvironmentFailure(
            "Swarm cannot publish a port on 127.0.0.1 alone, so the swarm engine has only `run`"
        )

    @classmethod
    def down(cls, scenario: str | None) -> int:
        if not _is_manager():
            return 0
        label = scenario_filter(scenario)
        stacks = set(dockerd.listed("network", label, f'{{{{.Label "{STACK_LABEL}"}}}}'))
        for stack in stacks:
            _remove_stack(stack)
        for client in _clients()[1:]:
            dockerd.remove(label, ("container", "volume"), client)
        return len(stacks)

    @classmethod
    def running(cls) -> Iterable[Running]:
        return []

    def _placed(self, plan: Plan) -> Plan:
        """Nodes without a `machine` go in blocks, since neighbours in a file tend to be linked."""
        nodes = {
            name: node.model_copy(
                update={"machine": node.machine or 1 + index * len(self._machines) // len(plan.nodes)}
            )
            for index, (name, node) in enumerate(plan.nodes.items())
        }
        return plan.model_copy(update={"nodes": nodes})

    def _stack_file(self, plan: Plan) -> dict[str, Any]:
        """The Compose project, less the keys that Swarm ignores or refuses."""
        arguments = [docker.PLAN_FILE, f"--out={docker.TRIAL_FILE}", "--await-token=/token"]
        project = compose.project(plan, arguments, sites=[])
        del project["volumes"]["token"]
        for name, service in project["services"].items():
            node = plan.nodes.get(name)
            for key in ("devices", "cpus", "mem_limit", "memswap_limit"):
                service.pop(key, None)
            service["volumes"] = [volume for volume in service["volumes"] if not volume.startswith("token:")]
            service["deploy"] = self._deployment(node)
            if node:
                service["configs"] = [{"source": "digest", "target": f"{TOKEN_FOLDER}/token"}]
            if not (node and node.own_image):
                service["image"] = images.tag(service["image"])
        lab = project["networks"]["lab"]
        # An overlay network takes its headers off the MTU.
        lab["driver_opts"] = dict.fromkeys(lab["driver_opts"], str(plan.mtu + VXLAN_HEADERS))
        # A network with a way out would give each node a third interface.
        project["networks"]["control"] = project["networks"]["control"] | {"internal": True}
        return {"version": "3.9", **project, "configs": {"digest": {"file": "digest"}}}

    def _deployment(self, node: Node | None) -> dict[str, Any]:
        machine = self._machines[((node and node.machine) or 1) - 1]
        caps = {"cpus": node.cpus, "memory": node.memory} if node else {}
        return {
            "endpoint_mode": "dnsrr",
            "restart_policy": {"condition": "none"},
            "placement": {"constraints": [f"node.id=={machine.id}"]},
            "resources": {"limits": {key: str(value) for key, value in caps.items() if value}},
        }

    def _bring(self, tag: str, image: str, machine: _Machine) -> None:
        if (
            tools.attempt([*machine.client, "image", "inspect", "--format={{.Id}}", tag]).stdout.strip()
            == image
        ):
            return
        self.notify(Notice(kind="progress", text=f"copying {tag} to {machine.client[-1]}"))
        with subprocess.Popen(["docker", "save", tag], stdout=subprocess.PIPE) as saving:
            tools.stream([*machine.client, "load", "--quiet"], lambda _: None, stdin=saving.stdout)

    def _container(self, service: str, client: Sequence[str] = ("docker",), state: str = "running") -> str:
        filters = [
            f"--filter=label=com.docker.swarm.service.name={self._stack}_{service}",
            f"--filter=status={state}",
        ]
        return tools.run([*client, "ps", "-aq", *filters]).strip()

    def _log_of(self, node: str) -> list[str]:
        service = f"{self._stack}_{node}"
        errors = tools.attempt(
            ["docker", "service", "ps", "--no-trunc", "--format={{.Error}}", service]
        ).stdout
        for machine in self._machines:
            for state in ("running", "exited"):
                if container := self._container(node, machine.client, state):
                    found = tools.attempt([*machine.client, "logs", f"--tail={LOG_LINES}", container])
                    errors += found.stdout + found.stderr
        return errors.strip().splitlines()

    def _whole_log(self, node: str) -> bytes:
        for machine in self._machines:
            for state in ("running", "exited"):
                if container := self._container(node, machine.client, state):
                    return dockerd.log(container, machine.client)
        return b""

    def _remove(self) -> None:
        if _is_manager():
            _remove_stack(self._stack)
            for client in _clients():
                dockerd.remove(f"{STACK_LABEL}={self._stack}", ("container", "volume"), client)


def _clients() -> list[tuple[str, ...]]:
    others = os.environ.get(HOSTS_VARIABLE, "").replace(",", " ").split()
    return [("docker",), *(("docker", "--host", host) for host in others)]


def _is_manager() -> bool:
    if dockerd.why_unavailable() or dockerd.client() == "podman":
        return False
    return tools.run(["docker", "info", "--format={{.Swarm.ControlAvailable}}"]).strip() == "true"


def _reach(client: tuple[str, ...]) -> _Machine:
    found = json.loads(tools.run([*client, "info", "--format={{json .Swarm}}"]))["NodeID"]
    if found not in tools.run(["docker", "node", "ls", "--quiet"]).split():
        raise EnvironmentFailure(f"{client[-1]} is not in this swarm; see `docker swarm join-token worker`")
    return _Machine(client, found)


def _remove_stack(stack: str) -> None:
    def is_gone() -> bool:
        tools.attempt(["docker", "stack", "rm", stack], deadline=base_images.SLOW)
        return not dockerd.listed("network", f"{STACK_LABEL}={stack}", "{{.ID}}")

    _await(is_gone, f"the stack {stack} could not be removed")


def _await(check: Callable[[], T], failure: str) -> T:
    deadline = time.monotonic() + tools.DEADLINE
    while not (found := check()):
        if time.monotonic() > deadline:
            raise EnvironmentFailure(f"{failure} in {tools.DEADLINE} s; see `docker service ls`")
        time.sleep(0.5)
    return found
