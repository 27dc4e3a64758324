"""Strategies in Python, well and badly written."""

import re
import select
import subprocess
from contextlib import ExitStack
from pathlib import Path

import named_data as nd
import pytest
from helpers import PATIENCE, ROOT, eventually
from named_data import Face, Forwarder, nack, nack_reason, ndn_data, ndn_interest, path_of, udp

FAULTS = "forwarder_strategy_faults_total"
FICKLE = """
import os, time

def on_interest(interest):
    what = interest.name.split("/")[2]
    if what == "raise":
        1 / 0
    if what == "crash":
        os._exit(1)
    while what == "stall":
        time.sleep(0.01)
    print("decided", interest.name)
    interest.send(interest.hops[0])
"""


class Router:
    """A forwarder with the strategy under /a, and two neighbours that lead to every name."""

    def __init__(self, stack, folder, bin_folder, source, *flags):
        folder.mkdir()
        (folder / "mine.py").write_bytes(source.encode() if isinstance(source, str) else source)
        self.folder, self.cheap, self.dear = folder, Face(udp(stack)), Face(udp(stack))
        ports = [hop.socket.getsockname()[1] for hop in (self.cheap, self.dear)]
        routes = [f"--route=ndn:/=udp://127.0.0.1:{port},cost={cost}" for cost, port in enumerate(ports)]
        flags = [*flags, *routes, "--listen=ndn+udp://127.0.0.1:0", f"--strategy=/a={folder}/mine.py"]
        self.daemon = Forwarder(stack, folder, bin_folder, *flags)
        for hop in (self.cheap, self.dear):
            hop.socket.connect(("127.0.0.1", self.daemon.ports[0]))
        self.app = self.daemon.app(stack)

    def ask(self, name, **options):
        self.app.send(ndn_interest(name, **options))

    def logs(self, text):
        eventually(lambda: text in self.daemon.log.read_text(), pause=0.02)

    def recovers(self):
        def is_forwarded():
            self.ask("/a/again")
            # Its reply comes after the Interest's Nack, if there is one.
            self.ask("/localhost/none")
            returned = list(iter(lambda: path_of(self.app.receive()), "/localhost/none"))
            return "/a/again" not in returned

        eventually(is_forwarded)
        self.logs("decided /a/again")


@pytest.fixture
def start(tmp_path, bin_folder):
    with ExitStack() as stack:
        yield lambda *arguments: Router(
            stack, tmp_path / str(len([*tmp_path.iterdir()])), bin_folder, *arguments
        )


def test_each_hook_is_told_what_happened_and_its_decisions_are_carried_out(start):
    router = start("""
def on_interest(interest):
    print("interest", interest.name, interest.prefix, [(hop.cost, hop.local) for hop in interest.hops])
    print(interest.hops[1].uri)
    if interest.name == "/a/wait":
        return interest.set_timer(0.01)
    interest.send(interest.hops[1])
    if interest.name == "/a/race":
        interest.probe(interest.hops[0])

def on_nack(interest):
    print("nacks", [hop.nack for hop in interest.hops])
    if interest.hops[0].asked is None:
        interest.send(interest.hops[0])

def on_timer(interest):
    interest.send(interest.hops[0])

def on_data(data):
    print("data", data.name, data.hop.cost, data.late, data.rtt > 0)

def on_expiry(interest):
    print("expired", interest.name)
""")
    router.ask("/a/nack")
    router.dear.send(nack(router.dear.receive(), 50))
    router.cheap.send(nack(router.cheap.receive()))
    assert nack_reason(router.app.receive()) == 50
    router.logs(
        f"interest /a/nack / [(0, False), (1, False)]\nudp4://127.0.0.1:{router.dear.socket.getsockname()[1]}"
    )
    router.logs("nacks [None, 'congestion']\nnacks ['no-route', 'congestion']")

    router.ask("/a/race")
    assert len({nd.fields(hop.receive()[nd.INTEREST])[nd.NONCE] for hop in (router.cheap, router.dear)}) == 2
    router.cheap.send(ndn_data("/a/race"))
    assert nd.DATA in router.app.receive()
    router.dear.send(ndn_data("/a/race"))
    # The forwarder's own warning about the second answer may come between these.
    router.logs("data /a/race 0 False True")
    router.logs("data /a/race 1 True True")

    router.ask("/a/wait")
    assert path_of(router.cheap.receive()) == "/a/wait"
    router.ask("/a/brief", lifetime=50)
    router.logs("expired /a/brief")
    assert router.daemon.metric(FAULTS) == 0


def test_the_manuals_strategy_moves_to_the_hop_that_answers(start):
    manual = (ROOT / "docs/how-to/write-a-strategy.md").read_text()
    router = start(re.search(r"```python\n(.*?)```", manual, re.S)[1])
    router.ask("/a/1")
    assert path_of(router.cheap.receive()) == path_of(router.dear.receive()) == "/a/1"
    router.dear.send(ndn_data("/a/1"))
    assert nd.DATA in router.app.receive()

    def goes_there_first():
        # It expires before the strategy's timer would send it to the other hop.
        router.ask("/a/2", lifetime=250)
        return select.select([router.dear.socket], [], [], 0.3)[0]

    eventually(goes_there_first)
    assert not select.select([router.cheap.socket], [], [], 0)[0]
    assert router.daemon.metric(FAULTS) == 0


def test_its_random_numbers_follow_the_seed(start):
    def draw(seed):
        router = start(
            "import random\nprint('drew', random.random())\ndef on_interest(_): pass", f"--seed={seed}"
        )
        return re.search("drew (.*)", router.daemon.log.read_text())[1]

    assert draw(1) == draw(1) != draw(2)


def test_an_exception_costs_one_interest_and_a_crash_a_restart(start):
    router = start(FICKLE)
    for count in range(20):
        router.ask(f"/a/raise/{count}")
        assert nack_reason(router.app.receive()) == 150
    log = router.daemon.log.read_text()
    assert log.count("ZeroDivisionError") == log.count('mine.py", line 7') == 5
    router.ask("/a/fine")
    assert path_of(router.cheap.receive()) == "/a/fine"
    router.ask("/a/crash")
    assert nack_reason(router.app.receive()) == 50
    router.recovers()
    assert [router.daemon.metric(FAULTS, fault=it) for it in ("exception", "restart")] == [20, 1]


def test_a_stalled_strategy_holds_up_only_its_own_prefix(start):
    router = start(FICKLE)
    router.ask("/a/stall")
    router.ask("/other")
    assert path_of(router.cheap.receive()) == "/other"
    router.app.send(b"".join(ndn_interest(f"/a/more/{count}") for count in range(5000)))
    assert nack_reason(router.app.receive()) == 50
    eventually(lambda: router.daemon.metric("forwarder_drops_total", reason="strategy_busy") > 900)
    assert router.daemon.metric("forwarder_table_entries", table="pit") <= 4097


@pytest.mark.slow
def test_a_hook_that_never_returns_is_killed(start):
    router = start(FICKLE)
    router.ask("/a/stall")
    assert nack_reason(router.app.receive()) == 50
    router.logs("it gave no reply for 10s")
    router.recovers()


def test_the_process_ends_with_its_forwarder_even_inside_a_hook(start):
    router = start("import os\ndef on_interest(_):\n    print('process', os.getpid())\n    while True: pass")
    router.ask("/a/1")
    router.logs("process ")
    router.daemon.kill()
    status = Path("/proc", re.search(r"process (\d+)", router.daemon.log.read_text())[1], "status")

    def has_ended():
        try:
            return "zombie" in status.read_text()
        except OSError:
            return True

    eventually(has_ended)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_works(start, encoding):
    router = start("# é\r\ndef on_interest(it):\r\n\tit.send(it.hops[-1])\r\n".encode(encoding))
    router.ask("/a/1")
    assert path_of(router.dear.receive()) == "/a/1"


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (None, "No such file"),
        ("def on_interest(:", "SyntaxError"),
        ("def choose(interest): pass", "it must define on_interest"),
        ("def on_interest(_): pass\ndef on_timeout(_): pass", "on_timeout is no hook"),
        ("raise SystemExit", "its process ended"),
    ],
)
def test_a_file_that_cannot_be_loaded_stops_the_start(bin_folder, tmp_path, source, message):
    if source:
        (tmp_path / "mine.py").write_text(source)
    command = [bin_folder / "secbed-forwarder", "--listen=ndn+udp://127.0.0.1:0", "--strategy=/a=mine.py"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=PATIENCE)
    assert result.returncode != 0
    assert re.search(f"cannot load the strategy mine.py: .*{message}", result.stderr)
