"""The docker engine on conda-forge's Podman, in a machine that has no Docker engine and no registry."""

import json
import os
import re
import resource
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from helpers import ROOT, eventually
from machines import Machine, call, install
from secbed.run.engines import base_images

pytestmark = [pytest.mark.docker, pytest.mark.slow, pytest.mark.xdist_group("podman")]

USER = 54321
SOCKET = "unix:///run/home/api"
SCENARIO = """
secbed: 1
nodes:
  a: {role: probe}
  b: {role: probe}
  mine: {image: ./app, command: [sh, "{here}/greet.sh"]}
links: [{between: [a, b], rate: 2mbit, delay: 20ms, mtu: 4000B}, {between: [a, mine]}]
timeline:
  - {at: 0s, node: b, do: ping, with: {to: a}, as: before}
  - {at: 1s, node: b, do: send, with: {to: a, for: 2s}, as: bulk}
  - {at: 5s, link: [a, b], set: {state: down}}
  - {at: 5s, node: b, do: ping, with: {to: a}, as: after}
expect: [before.rtt_p50 > 40ms, bulk.goodput > 0mbit, bulk.goodput < 2.1mbit, after.loss == 100%]
"""
# Runs a command as a user, in the machine's cgroups.
AS_USER = """
for file in /sys/fs/cgroup/*/cgroup.procs; do echo 0 >$file; done
exec setpriv --reuid=$0 --regid=$0 --clear-groups "$@"
"""


class Account:
    """A user of the machine, with a home and a Podman of their own."""

    def __init__(self, machine, programs, uid, **variables):
        self.machine, self.programs, self.uid = machine, programs, uid
        home = "/run/home" if uid else "/run/root"
        self.variables = {
            "HOME": home,
            "PATH": f"{programs}:/usr/bin:/usr/sbin",
            "PYTHONPATH": f"{ROOT}/scripts:/run/packages",
            "PYTHONPYCACHEPREFIX": f"{home}/bytecode",
            "LD_LIBRARY_PATH": "/run/python/lib",
            "SECBED_BIN": str(machine.folder / "bin"),
            "CONTAINERS_CONF_OVERRIDE": f"/run/containers-{uid}.conf",
        } | variables
        if (bundle := machine.folder / "bundle.crt").exists():
            self.variables["SECBED_CA_BUNDLE"] = str(bundle)
        if uid:
            self.variables["XDG_RUNTIME_DIR"] = f"/run/user/{uid}"

    def but(self, **variables):
        return Account(self.machine, self.programs, self.uid, **variables)

    def command(self, *command, network=True):
        variables = [f"{name}={value}" for name, value in self.variables.items()]
        user = ["sh", "-c", AS_USER, str(self.uid), "env", "-i", f"--chdir={self.machine.folder}", *variables]
        return [*self.machine.enter(network), *user, *map(str, command)]

    def run(self, *command, **options):
        return call(*self.command(*command), **options)

    def secbed(self, *arguments, status=0, network=True):
        command = self.command("/run/python/bin/python3", "-m", "secbed", *arguments, network=network)
        done = subprocess.run(command, capture_output=True, text=True, timeout=3600)
        assert done.returncode == status, done.stdout + done.stderr
        return done.stdout + done.stderr

    def leftovers(self):
        listings = ("ps --all", "network ls", "volume ls")
        wanted = ["--quiet", "--filter=label=secbed.scenario"]
        return [name for each in listings for name in self.run("podman", *each.split(), *wanted).split()]


def prepare(folder, bin_folder):
    (folder / "bin").mkdir()
    for program in ("secbed-node", "secbed-probe"):
        shutil.copy(bin_folder / program, folder / "bin")
    if bundle := os.environ.get("SECBED_CA_BUNDLE") or os.environ.get("SSL_CERT_FILE"):
        shutil.copyfile(bundle, folder / "bundle.crt")
    (folder / "app").mkdir()
    (folder / "app/Dockerfile").write_text("FROM secbed-base-debian\nRUN echo hello >/greeting\nUSER 1234\n")
    (folder / "greet.sh").write_text("echo $(cat /greeting) from $(id -u); exec sleep 1000\n")
    (folder / "trio.yml").write_text(SCENARIO)
    (folder / "capped.yml").write_text("secbed: 1\nnodes: {a: {role: probe, memory: 200MiB}}\n")
    (folder / "shim").mkdir()
    (folder / "shim/docker").write_text('#!/bin/sh\necho Emulate Docker CLI >&2\nexec podman "$@"\n')
    (folder / "shim/docker").chmod(0o755)
    (folder / "client").mkdir()
    shutil.copy(shutil.which("docker"), folder / "client")


def furnish(machine, programs):
    # Root's default limits are above what a machine without CAP_SYS_RESOURCE may set.
    limits = {"nofile": resource.RLIMIT_NOFILE, "nproc": resource.RLIMIT_NPROC}
    ulimits = ["{0}={1}:{1}".format(name, resource.getrlimit(limit)[1]) for name, limit in limits.items()]
    # By default every user's networks would be kept in conda's folder.
    config = f'[containers]\ndefault_ulimits = {json.dumps(ulimits)}\n[network]\nnetwork_config_dir = "%s"'
    files = {
        "/run/containers-0.conf": config % "/run/root/networks",
        f"/run/containers-{USER}.conf": config % "/run/home/networks",
        "/etc/passwd": f"user:x:{USER}:{USER}::/run/home:/bin/sh",
        "/etc/subuid": "user:5000000:65536",
        "/etc/subgid": "user:5000000:65536",
    }
    helpers = programs.parent / "lib/podman"
    machine.order(
        # Users own their conda environment. This one's changes end with the machine.
        f"install -d -o {USER} /run/helpers /run/helpers-work",
        f"mount -t overlay overlay -o lowerdir={helpers},upperdir=/run/helpers,workdir=/run/helpers-work {helpers}",
        "mkdir /run/etc /run/work /run/root",
        "mount -t overlay overlay -o lowerdir=/etc,upperdir=/run/etc,workdir=/run/work /etc",
        *(f"echo {shlex.quote(text)} >>{file}" for file, text in files.items()),
        f"install -d -m 700 -o {USER} -g {USER} /run/home /run/user/{USER}",
        # The interpreter may be closed to other users where it is.
        f"mount --mkdir --bind {sys.base_prefix} /run/python",
        f"mount --mkdir --bind {Path(pytest.__file__).parents[1]} /run/packages",
        "mount -t tmpfs tmpfs /dev/shm; mount -t tmpfs tmpfs /var/tmp",
        # As udev makes it.
        "mount -t tmpfs tmpfs /dev/net; mknod -m 666 /dev/net/tun c 10 200",
        "for file in /usr/{,local/}bin/docker{,-compose}; do [ ! -e $file ] || mount --bind /dev/null $file; done",
        # Pasta copies the interface that has the default route.
        "ip link add eth0 up type veth peer name far; ip link set far up",
        "ip address add 192.0.2.1/24 dev eth0; ip route add default via 192.0.2.254",
        "mount --make-rshared /",
    )


@pytest.fixture(scope="module")
def newcomer(bin_folder):
    if os.getuid():
        pytest.skip("making a machine takes root")
    programs = install("podman", "podman=5", "docker-compose", "aardvark-dns", "passt")
    with tempfile.TemporaryDirectory() as name:
        (folder := Path(name)).chmod(0o777)
        prepare(folder, bin_folder)
        machine = Machine(folder, "podman")
        try:
            machine.start(programs)
            furnish(machine, programs)
            yield Account(machine, programs, USER)
        finally:
            machine.stop()


def set_up(account, source):
    """Follows secbed's advice, given once, and loads the images that the command `source` saves."""
    for advice in re.findall(r"run: (.*)", account.secbed("build", "trio.yml", status=3)):
        account.run("sh", "-c", advice)
    no_registry = '[[registry]]\nprefix = "docker.io"\nlocation = "docker.io"\nblocked = true\n'
    account.run("sh", "-c", "cat >~/.config/containers/registries.conf", input=no_registry)
    with subprocess.Popen(source, stdout=subprocess.PIPE) as saving:
        account.run("podman", "load", stdin=saving.stdout)
    return account


@pytest.fixture(scope="module")
def rootless(newcomer):
    """Podman builds every image but Debian's, on the host's network."""
    base = base_images.choose(lambda _: None).debian
    set_up(newcomer, ["docker", "save", base])
    newcomer.run("podman", "tag", base, base_images.OWN_DEBIAN)
    assert "Building the image secbed-probe" in newcomer.secbed("build", "trio.yml", network=False)
    return newcomer


@pytest.fixture(scope="module")
def root(rootless):
    images = [
        f"secbed-{name}" for name in ("base-debian", "conductor", "prometheus", "probe", "node", "layer")
    ]
    saving = rootless.command("podman", "save", "--multi-image-archive", *images)
    return set_up(Account(rootless.machine, rootless.programs, 0), saving)


@pytest.fixture
def shim(rootless):
    return rootless.but(PATH=f"{rootless.machine.folder}/shim:{rootless.variables['PATH']}")


@pytest.fixture(scope="module")
def service(rootless):
    rootless.machine.folder.joinpath("service").write_text(f"exec podman system service --time=0 {SOCKET}")
    rootless.run("sh", "-c", "sh service >/dev/null 2>&1 &")
    rootless.machine.wait(lambda: rootless.run("podman", f"--url={SOCKET}", "version"))
    return rootless


@pytest.fixture
def socket(service):
    """Docker's own client, with Podman behind it."""
    return service.but(
        PATH=f"{service.machine.folder}/client:{service.variables['PATH']}", DOCKER_HOST=SOCKET
    )


@pytest.fixture
def remote(service):
    """As on macOS and Windows."""
    return service.but(CONTAINER_HOST=SOCKET)


@pytest.mark.parametrize("way", ["rootless", "root", "socket", "remote"])
def test_a_trial_has_shaped_links_and_a_users_image(way, request):
    account = request.getfixturevalue(way)
    assert "Engine: docker" in account.secbed("run", "trio.yml", "--out", f"out-{way}")
    log = account.machine.folder / f"out-{way}/logs/variant-1-trial-1/mine.log"
    assert "hello from 1234" in log.read_text()
    assert not account.leftovers()


@pytest.mark.parametrize("way", ["shim", "root", "socket"])
def test_a_scenario_stays_up_until_down(way, request):
    account = request.getfixturevalue(way)
    account.secbed("up", "trio.yml", "--detach")
    try:
        assert "http://127.0.0.1:8080/" in account.secbed("status")
        log = eventually(lambda: account.secbed("logs", "mine"))
        assert "hello from 1234" in log.splitlines()[0]
        assert re.search(r"mtu 4\d\d\d qdisc htb", account.secbed("exec", "a", "--", "ip", "link"))
        # Packet sockets need NET_RAW, which is capability 13.
        status = account.secbed("exec", "a", "--", "grep", "CapEff", "/proc/self/status")
        assert int(status.split()[1], 16) >> 13 & 1
    finally:
        assert "Runs removed: 1" in account.secbed("down", "trio")
    assert not account.leftovers()


def test_doctor_starts_two_nodes(rootless):
    assert re.search(r"engine docker +ok", rootless.secbed("doctor", "trio.yml", "--engine=docker"))


def test_a_cap_is_enforced_or_refused(rootless, root):
    assert "cannot enforce `memory` for a" in rootless.secbed("up", "capped.yml", "--detach", status=3)
    root.secbed("up", "capped.yml", "--detach")
    try:
        limit = "cat /sys/fs/cgroup/memory.max /sys/fs/cgroup/memory/memory.limit_in_bytes; true"
        assert str(200 << 20) in root.secbed("exec", "a", "--", "sh", "-c", limit)
    finally:
        root.secbed("down", "capped")
