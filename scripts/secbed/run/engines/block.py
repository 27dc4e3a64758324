"""Starts a block's nodes, each in namespaces of its own, on one `lab` that may span several blocks."""

import ctypes
import json
import os
import resource
import socket
import subprocess
from ipaddress import IPv4Address, IPv4Network
from pathlib import Path

from secbed.common import paths
from secbed.common.errors import EnvironmentFailure
from secbed.plan.commands import FOLDERS
from secbed.run.conductor.blocks import Block
from secbed.run.engines import tools
from secbed.run.engines.job import Job
from secbed.run.layout import FIRST_NODE_PORT, LOOPBACK, VXLAN_PORT, node_sysctls, token_digest

LAB = IPv4Network("10.1.0.0/16")
TRUNK = "trunk"
CLONE_NEWPID = 0x20000000
# IPv6 chatter would count as traffic.
QUIET = {"net.ipv6.conf.all.disable_ipv6": "1", "net.ipv6.conf.default.disable_ipv6": "1"}


# Kept, since every new `Popen` polls all those that were dropped while they ran.
_processes: list[subprocess.Popen[bytes]] = []


def start(job: Job) -> list[Block]:
    """Gives every block of the trial. The nodes of the others are started by their own hubs."""
    numbers = {name: number for number, name in enumerate(job.plan.nodes, 1)}
    members = job.plan.blocks
    blocks = [
        Block(
            number=index,
            host=LOOPBACK if index == job.block else host,
            ports={name: FIRST_NODE_PORT + numbers[name] for name in members.get(index, [])},
            peers=job.trial_folder / "peers" if index == job.block else None,
        )
        for index, host in enumerate(job.pods or [LOOPBACK], 1)
    ]
    # The conductor holds a connection to each node.
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    _make_trunk(job, numbers)
    shared = _make_shared(job, numbers)
    for name, port in blocks[job.block - 1].ports.items():
        _spawn(job, name, port, _settings(job, name, numbers[name]) | shared)
    return blocks


def _address(number: int) -> IPv4Address:
    return LAB.network_address + number


def _mac(number: int) -> bytes:
    return b"\x02\x00" + _address(number).packed


def _make_trunk(job: Job, numbers: dict[str, int]) -> None:
    """The parent of the nodes' macvlans. In a pod it is a VXLAN device, which leads to the other blocks."""
    mtu = f"mtu {job.plan.mtu}"
    if not job.pods:
        script = (
            f"link set lo up\nlink add {TRUNK} {mtu} up type veth peer name stub {mtu}\nlink set stub up\n"
        )
        for name, value in QUIET.items():
            if _sysctl(name).exists():
                _sysctl(name).write_text(value)
        tools.run(["ip", "-batch", "-"], script)
        return
    tools.attempt(["ip", "link", "delete", TRUNK])
    tunnel = f"type vxlan id 1 dstport {VXLAN_PORT} nolearning"
    tools.run(["ip", "-batch", "-"], f"link add {TRUNK} {mtu} up {tunnel}\n")
    ends = ((d.source, d.target) for d in job.plan.directions)
    far = {
        there
        for pair in ends
        for here, there in (pair, pair[::-1])
        if job.block_of(here) == job.block != job.block_of(there)
    }
    entries = (
        f"fdb add {_mac(numbers[name]).hex(':')} dev {TRUNK} dst {job.pods[job.block_of(name) - 1]}\n"
        for name in far
    )
    tools.run(["bridge", "-batch", "-"], "".join(entries))


def _make_shared(job: Job, numbers: dict[str, int]) -> dict[str, object]:
    """What is the same for every node. A copy of these files for each would grow with the square of their number."""
    hosts, peers = job.trial_folder / "hosts", job.trial_folder / "peers"
    lines = (f"{_address(number)} {name}\n" for name, number in numbers.items())
    hosts.write_text("".join([f"{LOOPBACK} localhost\n", *lines]))
    hosts.chmod(0o644)
    peers.mkdir()
    peers.chmod(0o755)
    # As in Docker, any user may ping.
    pings = {"net.ipv4.ping_group_range": "0 65534" if job.is_root else "0 0"}
    quiet = {name: value for name, value in QUIET.items() if _sysctl(name).exists()}
    return {
        "token_digest": token_digest(job.token),
        "shared": {"/etc/hosts": hosts, FOLDERS["peers"]: peers},
        "hidden": job.folder,
        "sysctls": quiet | node_sysctls(job.plan) | pings,
        "trunk": socket.if_nametoindex(TRUNK),
        "mtu": job.plan.mtu,
    }


def _settings(job: Job, name: str, number: int) -> dict[str, object]:
    node = job.plan.nodes[name]
    folders = {kind: job.trial_folder / f"{name}.{kind}" for kind in ("state", "tmp")}
    folders["sweep"] = job.folder / f"{name}.sweep"
    for folder in folders.values():
        folder.mkdir(exist_ok=True)
    if node.files:
        folders["project"] = job.staged
    if paths.UPSTREAM.is_dir():
        folders["upstream"] = paths.UPSTREAM
    return {
        "hostname": name,
        "mac": list(_mac(number)),
        "address": _address(number),
        "prefix_length": LAB.prefixlen,
        "folders": folders | {"bin": job.bin, "tools": job.tools},
        "pin": node.pin,
        "own_tun": job.is_root and node.net_admin,
    }


def _spawn(job: Job, name: str, port: int, settings: dict[str, object]) -> None:
    """In a PID namespace of its own, a node can neither see nor signal the processes of others."""
    libc = ctypes.CDLL(None, use_errno=True)
    with (
        (job.trial_folder / f"{name}.log").open("ab") as log,
        socket.create_server(("" if job.pods else LOOPBACK, port)) as listener,
        Path("/proc/self/ns/pid").open() as own,
    ):
        if libc.unshare(CLONE_NEWPID):
            raise EnvironmentFailure(f"cannot make a namespace for {name}: {os.strerror(ctypes.get_errno())}")
        try:
            process = subprocess.Popen(
                [job.bin / "secbed-node", f"--isolate={json.dumps(settings, default=str)}"],
                stdin=listener.fileno(),
                stdout=log,
                stderr=log,
                # An arena for each thread would cost a node more than its threads do.
                env=os.environ | {"MALLOC_ARENA_MAX": "1"},
            )
        finally:
            libc.setns(own.fileno(), CLONE_NEWPID)
    _processes.append(process)


def _sysctl(name: str) -> Path:
    return Path("/proc/sys", name.replace(".", "/"))
