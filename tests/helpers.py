"""Runs the CLI as a user would."""

import contextlib
import json
import os
import secrets
import signal
import subprocess
import sys
import textwrap
import time
from pathlib import Path

import pytest
from secbed.cli.app import app
from secbed.plan.compiler import Experiment
from secbed.results.summary import summarise
from secbed.run.engines.choice import ENGINES
from typer.testing import CliRunner

ROOT = Path(__file__).resolve().parents[1]
COMMAND = [sys.executable, "-m", "secbed"]
FREE_PORTS = {"SECBED_PAGE_PORT": "0", "SECBED_PROMETHEUS_PORT": "0", "SECBED_GRAFANA_PORT": "0"}
PATIENCE = 180
# For a long test that needs both engines: only `local` is in the usual run.
slow_under_docker = pytest.mark.parametrize(
    "engine", ["local", pytest.param("docker", marks=[pytest.mark.docker, pytest.mark.slow])]
)


def environment(extra=None):
    own = {"PYTHONPATH": str(ROOT / "scripts"), "SECBED_ENGINE": "local"}
    return os.environ | FREE_PORTS | own | (extra or {})


def secbed(*arguments, env=None, cwd=None):
    command = [*COMMAND, *map(str, arguments)]
    return subprocess.run(
        command, capture_output=True, text=True, env=environment(env), cwd=cwd, timeout=1800
    )


def secbed_here(*arguments):
    """In this process, so that a fixture reaches it. Gives the exit status and the output."""
    done = CliRunner().invoke(
        app, [*map(str, arguments)], env={"SECBED_ENGINE": "local"}, catch_exceptions=False
    )
    return done.exit_code, done.stdout


def rehearse(program, *arguments, path):
    """A benchmark on a tiny size, which finds its peers on `path`. Gives its rows and its log."""
    command = [program, *arguments, "--tiny"]
    done = subprocess.run(command, env={"PATH": path}, capture_output=True, text=True, timeout=4 * PATIENCE)
    assert done.returncode == 0, done.stderr
    return [json.loads(line) for line in done.stdout.splitlines()], done.stderr


def write(folder, text, roles=None):
    """A scenario with a name of its own, so that `down NAME` touches no other test."""
    for name, role in (roles or {}).items():
        (folder / "roles").mkdir(exist_ok=True)
        (folder / "roles" / f"{name}.yml").write_text("secbed: 1\n" + textwrap.dedent(role))
    path = folder / f"test-{secrets.token_hex(4)}.yml"
    path.write_text("secbed: 1\n" + textwrap.dedent(text), encoding="utf-8")
    return path


def run(scenario, out, *arguments, status=0):
    """Gives the summary."""
    done = secbed("run", scenario, "--out", out, *arguments)
    assert done.returncode == status, done.stdout + done.stderr
    return json.loads((out / "summary.json").read_text(encoding="utf-8"))


def record(scenario, engine="local", settings=None, seed=1):
    """One trial, without the seconds that the CLI takes to load and to draw."""
    [plan] = Experiment(scenario, settings).check(seed)
    return ENGINES[engine].play_once(plan, lambda _: None)


def assert_held(summary):
    """The message is text, because pytest would cut a list short."""
    assert summary.ok, "\n".join(
        f"{summary.label(variant)} {outcome.text}: {[str(variant.measures[m]) for m in outcome.measures]}"
        for variant in summary.variants
        for outcome in variant.expectations
        if not outcome.ok
    )


def judge(scenario, engine="local", **options):
    """Gives the variant as summary.json would have it. Its expectations must hold."""
    summary = summarise([[record(scenario, engine, **options)]], None)
    assert_held(summary)
    return summary.variants[0].model_dump()


def play(folder, text, engine="local", roles=None, **options):
    return judge(write(folder, text, roles), engine, **options)


def means(variant):
    return {name: measure["mean"] for name, measure in variant["measures"].items()}


@contextlib.contextmanager
def background(*arguments):
    command = [*COMMAND, *map(str, arguments)]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, env=environment()
    ) as process:
        try:
            yield process
        finally:
            process.send_signal(signal.SIGINT)
            process.communicate(timeout=PATIENCE)


def read_until(process, text):
    """`up` loops for ever, so there is a deadline. It allows for building images."""
    seen, deadline = "", time.monotonic() + 10 * PATIENCE
    for line in process.stdout:
        seen += line
        assert time.monotonic() < deadline, seen
        if text in line:
            return seen
    raise AssertionError(f"the command ended without saying '{text}':\n{seen}")


def eventually(check, pause=0.1, patience=PATIENCE):
    """Gives the first true result. The deadline is for a hang, not a measure of speed."""
    deadline = time.monotonic() + patience
    while not (result := check()):
        assert time.monotonic() < deadline
        time.sleep(pause)
    return result


def leftovers(scenario, engine):
    name = Path(scenario).stem
    if engine == "local":
        found = subprocess.run(["pgrep", "-af", f"secbed-{name}-"], capture_output=True, text=True).stdout
        return found.splitlines() + list(Path(os.environ.get("TMPDIR", "/tmp")).glob(f"secbed-{name}-*"))
    listings = [["ps", "-a"], ["network", "ls"], ["volume", "ls"]]
    wanted = ["-q", f"--filter=label=secbed.scenario={name}"]
    return [x for each in listings for x in subprocess.check_output(["docker", *each, *wanted]).split()]
