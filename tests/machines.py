"""Machines made of namespaces, for programs that would otherwise change the host. They take root.

A machine's first process reads a pipe from the caller, so the kernel ends the machine however the caller ends.
"""

import fcntl
import os
import secrets
import shlex
import subprocess
import time
from pathlib import Path

PATIENCE = 300
# Starts a shell in new namespaces and cgroups, and stays outside them to tidy up.
BOOT = """
name=$1; shift
trap '' HUP INT TERM PIPE
for group; do
    mkdir "$group"
    for file in cpuset.cpus cpuset.mems; do
        [ ! -e "$group/$file" ] || cat "$group/../$file" >"$group/$file"
    done
done
(
    for group; do echo 0 >"$group/cgroup.procs" || exit; done
    exec env --default-signal unshare --net --mount --uts --ipc --cgroup --pid --kill-child --mount-proc bash -es
) <&0 &
echo $! >"$name.pid"
wait
for group; do find "$group" -depth -type d -delete; done
rm "$name.pid"
"""


def call(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, f"{shlex.join(done.args)}\n{done.stdout}{done.stderr}"
    return done.stdout.strip()


def install(name, *packages):
    """Installs from conda-forge, once. Gives the folder of the programs."""
    prefix = Path(__file__).resolve().parents[1] / ".venv" / name
    prefix.parent.mkdir(exist_ok=True)
    with prefix.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (prefix / "installed").exists():
            call("micromamba", "create", "--yes", "--prefix", prefix, "--channel", "conda-forge", *packages)
            (prefix / "installed").touch()
    return prefix / "bin"


def hierarchies():
    """The host's cgroup hierarchies: mount point, type, options, and the cgroup to put a machine in."""
    own = dict(line.split(":", 2)[1:] for line in Path("/proc/self/cgroup").read_text().splitlines())
    for line in Path("/proc/mounts").read_text().splitlines():
        _, point, kind, options, *_ = line.split()
        if kind == "cgroup2" and point.startswith("/sys/fs/cgroup"):
            # In version 2, a cgroup with processes gives its children no controllers.
            yield point, kind, "rw", Path(point)
        elif kind == "cgroup":
            [names] = (names for names in own if set(names.split(",")) <= set(options.split(",")))
            yield point, kind, names, Path(point + own[names])


class Machine:
    """Its logs are in the folder. Another process may `run` commands on it, given the same folder and name."""

    def __init__(self, folder, name):
        self.folder, self.name = folder, name
        self._log, self._shell = folder / f"{name}.log", None

    @property
    def pid(self):
        """Of `unshare`, which is in every namespace of the machine but that of PIDs."""
        return int((self.folder / f"{self.name}.pid").read_text())

    def start(self, programs, **options):
        mounts, group = list(hierarchies()), f"secbed-{self.name}-{secrets.token_hex(4)}"
        with self._log.open("w") as log:
            self._shell = subprocess.Popen(
                ["bash", "-c", BOOT, "machine", self.name, *(parent / group for *_, parent in mounts)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
                cwd=self.folder,
                env={"PATH": f"{programs}:{os.environ['PATH']}:/usr/sbin:/sbin"},
                start_new_session=True,
                **options,
            )
        self.order(
            f"hostname {self.name}",
            "ip link set lo up",
            "mount -t tmpfs tmpfs /run; mount -t sysfs sysfs /sys; mount -t tmpfs tmpfs /sys/fs/cgroup",
            *(f"mount --mkdir -t {kind} -o {flags} {kind} {point}" for point, kind, flags, _ in mounts),
            # In version 2, again, the root of the machine's cgroups must have no process.
            "if [ -e /sys/fs/cgroup/cgroup.procs ]; then",
            "mkdir /sys/fs/cgroup/init; echo 1 >/sys/fs/cgroup/init/cgroup.procs",
            "fi",
            # Images are in memory, since unpacking and deleting them takes minutes on a slow disk.
            "mount -t tmpfs tmpfs /var/lib; mount -t tmpfs tmpfs /var/log",
        )
        self.wait(lambda: self.pid)

    def stop(self):
        """As if its power were cut."""
        if shell := self._shell:
            self._shell = None
            shell.communicate(timeout=PATIENCE)

    def order(self, *lines):
        """Gives lines to its first process, which is a shell."""
        print(*lines, "echo done", sep="\n", file=self._shell.stdin, flush=True)
        assert self._shell.stdout.readline() == "done\n", self._log.read_text()

    def serve(self, program, *arguments):
        """Starts a daemon. If that ends, its last words go to the machine's log."""
        command = shlex.join(map(str, [program, *arguments]))
        log = f"{self.name}.{Path(program).name}.log"
        self.order(f"({command} >{log} 2>&1 || tail {log}; echo {log} ended) </dev/null >&2 &")

    def wait(self, attempt):
        """Repeats it until it raises nothing, unless a daemon has ended."""
        deadline = time.monotonic() + PATIENCE
        while True:
            assert ".log ended" not in (log := self._log.read_text()), log
            try:
                return attempt()
            except (AssertionError, FileNotFoundError, ValueError):
                if time.monotonic() > deadline:
                    raise
            time.sleep(1)

    def enter(self, network=True):
        """What to put before a command to run it here. Without `network` it keeps the host's."""
        spaces = ["--mount", "--uts", "--cgroup", f"--pid=/proc/{self.pid}/ns/pid_for_children"]
        return ["nsenter", f"--target={self.pid}", *spaces, *(["--net"] if network else [])]

    def run(self, *command, **options):
        return call(*self.enter(), *command, **options)
