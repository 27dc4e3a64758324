"""A run's own namespace in the user's cluster, which is deleted however the command ends."""

import json
import os
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from secbed.common import paths
from secbed.common.errors import EnvironmentFailure
from secbed.run.engines import tools

# A file for each namespace that may exist, with its cluster. So `down` touches nobody else's run, nor any other cluster.
RECORDS = paths.CACHE / "kubernetes"
# Waits until its standard input closes. Pods go by force, or one on a lost machine would hold the namespace for ever.
_JANITOR = """
cat > /dev/null
record=$1 name=$2
shift 2
"$@" delete namespace "$name" --ignore-not-found --wait=false &&
    "$@" delete pods --all --force --wait=false && rm -f "$record"
"""


class Namespace:
    def __init__(self, name: str, where: dict[str, str] | None = None) -> None:
        """The context is fixed now, since the user may switch to another during a long run."""
        if where is None:
            files = filter(None, os.environ.get("KUBECONFIG", "").split(os.pathsep))
            where = {
                "context": tools.attempt(["kubectl", "config", "current-context"]).stdout.strip(),
                "files": os.pathsep.join(str(Path(file).absolute()) for file in files),
            }
        self.name, self.context, self._where = name, where["context"], where
        own = [f"--context={self.context}", f"--namespace={name}"]
        self.kubectl = ["env", f"KUBECONFIG={where['files']}", tools.require("kubectl"), *own]
        self._janitor: subprocess.Popen[bytes] | None = None

    @classmethod
    def recorded(cls, pattern: str) -> Iterator["Namespace"]:
        return (cls(file.name, json.loads(file.read_text())) for file in RECORDS.glob(pattern))

    def check(self) -> None:
        """Before the image is built, which takes long."""
        done = tools.attempt(
            [*self.kubectl, "--request-timeout=20s", "auth", "can-i", "create", "namespaces"]
        )
        if done.returncode:
            cause = "you may not create namespaces" if done.stdout.startswith("no") else _last(done.stderr)
            where = f"the context {self.context}" if self.context else "kubectl, which has no current context"
            raise EnvironmentFailure(f"cannot use {where}: {cause}")

    def create(self, objects: list[dict[str, Any]]) -> None:
        RECORDS.mkdir(parents=True, exist_ok=True)
        (RECORDS / self.name).write_text(json.dumps(self._where))
        self._janitor = self._start_janitor()
        for each in objects:
            self._create(each)

    def _create(self, wanted: dict[str, Any]) -> None:
        """Pods are refused until a controller has given the new namespace its service account."""
        deadline = time.monotonic() + tools.DEADLINE / 4
        while True:
            try:
                self.ask("create", "--filename=-", stdin=json.dumps(wanted))
                return
            except EnvironmentFailure as failure:
                if "service account" not in str(failure) or time.monotonic() > deadline:
                    raise
                time.sleep(0.2)

    def delete(self) -> None:
        janitor = self._janitor or self._start_janitor()
        janitor.communicate()
        if janitor.returncode:
            raise EnvironmentFailure(
                f"the namespace {self.name} could not be deleted; `secbed down` tries again. "
                f"If its cluster is gone, remove {RECORDS / self.name}"
            )

    def pods(self) -> dict[str, Any]:
        found = json.loads(self.ask("get", "pods", "--output=json"))["items"]
        return {pod["metadata"]["name"]: pod for pod in found}

    def inside(self, pod: str, *command: str | Path) -> list[str]:
        return [*self.kubectl, "exec", "--stdin", pod, "--", *map(str, command)]

    def ask(self, *arguments: str, stdin: str = "") -> str:
        done = tools.attempt([*self.kubectl, *arguments], stdin)
        if done.returncode:
            raise EnvironmentFailure(f"`kubectl {arguments[0]}` failed: {_last(done.stderr)}")
        return done.stdout

    def _start_janitor(self) -> subprocess.Popen[bytes]:
        return subprocess.Popen(
            [
                "/bin/sh",
                "-c",
                _JANITOR,
                "sh",
                RECORDS / self.name,
                self.name,
                *self.kubectl,
                "--request-timeout=60s",
            ],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )


def _last(text: str) -> str:
    return text.strip().rpartition("\n")[2]
