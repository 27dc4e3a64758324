"""disaster-relief: the root Compose file with every defence on, and the controls with each one off."""

import base64
import contextlib
import json
import re
import secrets
import shutil
import sqlite3
import subprocess
import tempfile
from collections import defaultdict
from pathlib import Path
from urllib.request import urlopen

import pytest
from helpers import ROOT, environment, eventually
from ruamel.yaml import YAML
from secbed.common import paths
from secbed.plan.compiler import Experiment
from secbed.plan.inspection import inspected
from secbed.results import measures
from secbed.run import private_keys
from secbed.run.engines import dockerd, images
from secbed.run.engines.choice import ENGINES

OFF = {"signatures": False, "city_keys": "rsa", "vpn_without": "tunnel", "coding": "unsigned"}
# These two waits now run to their ends: nobody finishes a polluted download, and no proof is made.
WAITS = {"download": "2min", "luring": "1s"}
KEY_FILES = ["gateway.key", "secret.json", "wallet.json", "key.identity", "peer.db", "authority.db"]


@pytest.mark.docker
def test_the_root_compose_file_plays_the_demo(tmp_path):
    """An override file shortens the round. Grafana is left out, since CI cannot pull it."""
    services = YAML(typ="safe", pure=True).load(ROOT / "docker-compose.yml")["services"]
    del services["grafana"]
    images.ensure({each["build"]["target"] for each in services.values() if "build" in each}, lambda _: None)
    short = YAML(typ="safe", pure=True).load(paths.SCENARIOS / f"{paths.DEMO}.yml")["short"]
    command = [*services["conductor"]["command"], *(f"--set={key}={value}" for key, value in short.items())]
    override = tmp_path / "short.yml"
    override.write_text(json.dumps({"services": {"conductor": {"command": command}}}))
    compose = [*dockerd.compose_command(), f"--project-name=test-{secrets.token_hex(4)}"]
    compose += ["--file=docker-compose.yml", f"--file={override}"]
    options = {"cwd": ROOT, "env": environment(), "text": True}
    [plan] = Experiment(paths.DEMO, short=True).check()

    def logs():
        return subprocess.check_output([*compose, "logs", "--no-color", "conductor"], **options)

    def verdicts():
        lines = logs().partition("The round is over")[2].splitlines()[1:]
        return lines[: len(plan.expectations)] if len(lines) >= len(plan.expectations) else None

    try:
        subprocess.run([*compose, "up", "--detach", "--no-build", *services], check=True, **options)
        lines = eventually(verdicts, pause=3, patience=600)
        assert "Console http://" in logs()
        assert all(
            f"held    {each.text}" in line for each, line in zip(plan.expectations, lines, strict=True)
        ), lines
        address = subprocess.check_output([*compose, "port", "conductor", "8080"], **options).strip()
        with urlopen(f"http://{address}/") as console:
            assert console.headers.get_content_type() == "text/html"
    except AssertionError:
        print(logs())
        raise
    finally:
        subprocess.run([*compose, "down", "--volumes", "--timeout=1"], check=True, **options)


def secrets_in(file):
    if file.name in ("peer.db", "authority.db"):
        # The other tables hold messages and signatures. A copy, since the daemon has the lock.
        with tempfile.TemporaryDirectory() as folder:
            for part in (file, Path(f"{file}-wal")):
                shutil.copy(part, folder)
            with contextlib.closing(sqlite3.connect(Path(folder, file.name))) as db:
                return [
                    cell for cell in db.execute("SELECT * FROM own").fetchone() if isinstance(cell, bytes)
                ]
    # These are private for the people and messages in them.
    if file.name.endswith(("holders.json", "-wal", "-shm")) or file.name.startswith(("inbox.", "journal")):
        return []
    content = file.read_bytes()
    return [content] if private_keys.is_or_holds_one(str(file), content) else []


def play_and_copy_keys(settings):
    """Gives an inspected trial, and the nodes' key files as they were at each sentence of the story."""
    [plan] = Experiment("disaster-relief", settings, short=True).check()
    keys = defaultdict(set)

    def copy_keys(notice):
        folders = Path(tempfile.gettempdir()).glob(f"{engine.project}*/trial/*.state")
        for file in (
            [file for folder in folders for file in folder.rglob("*")] if notice.kind == "say" else []
        ):
            with contextlib.suppress(OSError, sqlite3.DatabaseError):
                keys[file.name].update(secrets_in(file))

    with ENGINES["local"](plan.scenario, copy_keys) as engine:
        engine.prepare([plan], watched=False)
        return engine.play(inspected(plan)), keys


def decoded(text):
    """The bytes that its words spell in hexadecimal or in base64."""
    for word in re.findall(rb"[0-9a-fA-F]{16,}", text):
        yield from (bytes.fromhex(part[: len(part) // 2 * 2].decode()) for part in (word, word[1:]))
    for word in re.findall(rb"[\w+/-]{22,}", text):
        yield from (
            base64.urlsafe_b64decode(word[start:][: (len(word) - start) // 4 * 4]) for start in range(4)
        )


def leaked(reports, keys):
    """The key files of which the reports spell 8 bytes in a row, of which at least 7 differ."""
    pieces = {each[at : at + 8] for each in decoded(reports.encode()) for at in range(len(each))}
    pieces = {piece for piece in pieces if len(set(piece)) >= 7 and not piece.isascii()}
    return {
        name
        for name, contents in keys.items()
        for content in contents
        for each in [content, *decoded(content)]
        if any(each[at : at + 8] in pieces for at in range(len(each)))
    }


def assert_no_key_is_shown(trial, keys):
    reports = trial.inspection.model_dump_json()
    assert all(keys[name] for name in KEY_FILES)
    assert {"shelter", "city", "thief", "ambulance", "hospital", "drone"} <= trial.inspection.packets.keys()
    assert leaked(reports, keys) == set()
    # The control: a part of a key is found, in either spelling.
    part = max(decoded(min(keys["gateway.key"])), key=lambda each: len(each) == 32)[:24]
    for spelt in (part.hex(), base64.b64encode(part).decode()):
        assert leaked(f"{reports} {spelt}", {"key": keys["gateway.key"]}) == {"key"}


def readers(trial):
    """The eavesdroppers, and whether each could read any message."""
    sights = [sight for each in trial.inspection.messages.values() for sight in each]
    spies = {sight.node for sight in sights if sight.party == "eavesdropper"}
    return {spy: any(sight.readable for sight in sights if sight.node == spy) for spy in spies}


def test_every_attack_succeeds_when_its_defence_is_off():
    trial, keys = play_and_copy_keys(OFF | WAITS)
    known = measures.values(trial, trial.plan.measures)
    assert not trial.missed
    assert [each.text for each in trial.plan.expectations if not measures.holds(each, known)] == []
    assert known["forging.accepted"] and known["news.matched"]
    assert known["loot.read"] == known["loot.recorded"] > 0
    assert known["spying.names_read"] and known["maps.ruined"]
    assert readers(trial) == {"thief": True, "eavesdropper": True}
    assert not [series.name for series in trial.series if series.name.startswith("inspect/")]
    assert_no_key_is_shown(trial, keys)


@pytest.mark.slow
def test_with_every_defence_on_the_console_shows_no_key_and_no_eavesdropper_reads():
    trial, keys = play_and_copy_keys({})
    assert measures.failures(trial) == []
    assert readers(trial) == {"thief": False, "eavesdropper": False}
    assert keys["key.future"]
    assert_no_key_is_shown(trial, keys)
