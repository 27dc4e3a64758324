"""The rules of the Rust workspace's layout. Each is also shown to catch a breach."""

import re
import tomllib

import pytest
from helpers import ROOT

pytestmark = pytest.mark.quick

DAEMONS = ROOT / "daemons"
# Inside a system, a crate uses only those before it.
ORDER = ["crypto", "protocol", "agent", "client", "daemon", "lab"]
OPEN_TO_OTHER_SYSTEMS = {"crypto", "protocol", "client"}
PURE = re.compile(r"systems/\w+/(crypto|protocol|agent)|common/curve|icn/(ndn|ccnx|forwarding|routing)")
IO_LIBRARY = re.compile(
    r"(tokio|hyper|axum|async|netlink|tun)(-.*)?|mio|nix|socket2|rusqlite|reqwest|ureq|tempfile"
)
IO_IN_SOURCE = re.compile(
    r"\bstd::(fs|process|env)\b|\b(TcpStream|TcpListener|UdpSocket|UnixStream)\b|\basync (fn|move)\b"
    r"|\b(SystemTime|Instant)::now\b|\b(e?println!|stdin\(|stdout\()"
)
OFF_SWITCH = re.compile(r"(?i)undefended|drop_defences|\bdefences *: *bool")


def workspace():
    return tomllib.loads((DAEMONS / "Cargo.toml").read_text())["workspace"]


def crates():
    folders = [folder for pattern in workspace()["members"] for folder in DAEMONS.glob(f"{pattern}/")]
    return {str(folder.relative_to(DAEMONS)): folder for folder in folders}


def dependencies(folder, table):
    """A crate of ours by its folder, and any other by its name."""
    for name, spec in tomllib.loads((folder / "Cargo.toml").read_text()).get(table, {}).items():
        base = folder
        if isinstance(spec, dict) and spec.get("workspace"):
            base, spec = DAEMONS, workspace()["dependencies"][name]
        is_ours = isinstance(spec, dict) and "path" in spec
        yield str((base / spec["path"]).resolve().relative_to(DAEMONS)) if is_ours else name


def breach(user, used, for_tests=False):
    """The rule that this dependency breaks, if any."""
    (tree, *place), (used_tree, *used_place) = user.split("/"), used.split("/")
    if user == "fuzz":
        return None
    if used.endswith("/lab") and not user.endswith("/lab"):
        return "only a lab uses a lab"
    does_io = not PURE.fullmatch(used) if used_place else IO_LIBRARY.fullmatch(used)
    if PURE.fullmatch(user) and does_io and not for_tests:
        return "crypto and protocols do no I/O"
    if used_tree != "systems":
        return None
    if tree != "systems":
        return "what is shared knows no system"
    if place[0] != used_place[0]:
        return None if used_place[1] in OPEN_TO_OTHER_SYSTEMS else "another system's insides are closed"
    return None if ORDER.index(used_place[1]) < ORDER.index(place[1]) else "a system's crates are in order"


def shipped_lines(folder):
    """Every line but comments and the modules that only tests compile."""
    files = {path: path.read_text() for path in (folder / "src").rglob("*.rs")}
    for_tests = set(re.findall(r"#\[cfg\(test\)\]\n.*mod (\w+);", "".join(files.values())))
    for path, text in files.items():
        if not for_tests & set(path.relative_to(folder).with_suffix("").parts):
            code = re.split(r"#\[cfg\(test\)\]\nmod \w+ \{", text)[0]
            yield from ((path, line) for line in code.splitlines() if not line.lstrip().startswith("//"))


def test_every_dependency_keeps_the_rules():
    found = {
        (name, used): breach(name, used, table == "dev-dependencies")
        for name, folder in crates().items()
        for table in ("dependencies", "build-dependencies", "dev-dependencies")
        for used in dependencies(folder, table)
    }
    assert ("systems/dtn/daemon", "common/runtime") in found
    assert {pair: rule for pair, rule in found.items() if rule} == {}


@pytest.mark.parametrize(
    ("user", "used", "rule"),
    [
        ("systems/dtn/daemon", "systems/dtn/lab", "only a lab"),
        ("icn/forwarder", "icn/lab", "only a lab"),
        ("systems/dtn/crypto", "tokio", "no I/O"),
        ("systems/dtn/protocol", "common/runtime", "no I/O"),
        ("testbed/node", "systems/dtn/client", "knows no system"),
        ("systems/ccvpn/daemon", "systems/dtn/daemon", "closed"),
        ("systems/dtn/crypto", "systems/dtn/protocol", "in order"),
    ],
)
def test_a_breach_is_caught(user, used, rule):
    assert rule in breach(user, used)


def test_every_system_has_its_crates_under_its_own_name():
    for system in (DAEMONS / "systems").iterdir():
        parts = {part.name for part in system.iterdir() if part.is_dir()}
        assert {"daemon", "lab"} <= parts <= set(ORDER), system
        for part in parts:
            name = tomllib.loads((system / part / "Cargo.toml").read_text())["package"]["name"]
            assert name == f"secbed-{system.name}-{part}".removesuffix("-daemon")


@pytest.mark.parametrize(
    ("pattern", "is_held"),
    [(IO_IN_SOURCE, PURE.fullmatch), (OFF_SWITCH, lambda name: not name.endswith(("lab", "fuzz")))],
    ids=["I/O", "off-switch"],
)
def test_what_a_crate_may_not_hold_is_only_in_others(pattern, is_held):
    found = [
        (bool(is_held(name)), f"{path}: {line}")
        for name, folder in crates().items()
        for path, line in shipped_lines(folder)
        if pattern.search(line)
    ]
    assert found
    assert [place for forbidden, place in found if forbidden] == []
