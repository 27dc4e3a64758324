"""Brings up the folders of `secbed deploy` as an engineer would, under Compose or under a real systemd."""

import secrets
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import secbed
from helpers import PATIENCE, ROOT, eventually
from secbed.run.engines import base_images, dockerd, images

# Docker keeps /proc/sys read-only, so this systemd changes no setting of the host's.
MACHINE = """
ARG DEBIAN
FROM $DEBIAN
COPY apt-install /
RUN rm -f /etc/dpkg/dpkg.cfg.d/* && sh /apt-install systemd curl man-db bash-completion zsh fish opentracker prometheus iproute2 openssl \\
    && systemctl mask prometheus opentracker systemd-sysctl systemd-binfmt systemd-modules-load getty.target timers.target
COPY *.deb /
RUN sh /apt-install /*.deb
CMD umount -R /sys/fs/cgroup && mount -t cgroup2 none /sys/fs/cgroup && exec env container=docker /lib/systemd/systemd
"""


def call(*command, input=b"", status=0, cwd=None):
    """Gives the standard output, or the standard error of a command that is meant to fail."""
    done = subprocess.run(
        list(map(str, command)), input=input, capture_output=True, timeout=10 * PATIENCE, cwd=cwd
    )
    if status is None:
        return done.returncode == 0 and (done.stdout or b"\n")
    assert done.returncode == status, (done.stdout + done.stderr).decode(errors="replace")
    return done.stderr if status else done.stdout


def machine_image(bin_folder):
    """Debian with systemd, and with the package that scripts/deb makes of these programs."""
    chosen = base_images.choose(lambda _: None, with_rust=False)
    with tempfile.TemporaryDirectory() as folder:
        script = [sys.executable, ROOT / "scripts/deb", "--no-build", "--fast", f"--out={folder}"]
        call("env", f"SECBED_BIN={bin_folder}", *script)
        shutil.copy(ROOT / "images/apt-install", folder)
        Path(folder, "Dockerfile").write_text(MACHINE)
        options = [f"--network={chosen.network}", f"--build-arg=DEBIAN={chosen.debian}"]
        call("docker", "build", "--force-rm", "--tag=secbed-test-machine", *options, folder)
    return "secbed-test-machine"


class Sites:
    """`machines` says which nodes share one. All but the first of those have loopback addresses."""

    def __init__(self, stack, folder):
        self.stack, self.folder, self.name = stack, folder, f"t{secrets.token_hex(3)}"
        self.out = folder / "out"

    def deploy(self, scenario, machines, **options):
        self.machines = {node: nodes[0] for nodes in map(str.split, machines) for node in nodes}
        self.addresses = {node: self.address(node, number) for number, node in enumerate(self.machines, 2)}
        self.made = secbed.deploy(scenario, self.out, hosts=self.addresses, name=self.name, **options)
        for node in self.made.hosts:
            self.copy(node)

    def start(self, *trusting):
        """The steps of each README."""
        hosts = self.made.hosts
        for node in hosts:
            self.node(node, "keys", self.manager)
        for node, host in hosts.items():
            if wanted := [f"{other}.public" for other in host.needs if other != node]:
                for file in wanted:
                    self.write(node, file, self.shell(file.removesuffix(".public"), "cat", file))
                self.node(node, "trust", *trusting, *wanted)
            self.node(node, "start")

    def node(self, node, *arguments, **options):
        return self.shell(node, "./node", *arguments, **options)

    def soon(self, node, *arguments, **options):
        """Daemons on other hosts may still be starting."""
        try:
            return eventually(lambda: self.node(node, *arguments, status=None, **options), pause=1)
        except AssertionError:
            logs = [self.node(each, "logs").decode() for each in self.made.hosts]
            print(*logs, sep="\n")
            return self.node(node, *arguments, **options)

    def write(self, node, path, content):
        script = 'umask 022 && mkdir -p "$(dirname "$0")" && cat > "$0"'
        self.shell(node, "sh", "-c", script, path, input=content)

    def fetch(self, node, url):
        return self.shell(node, "curl", "--silent", "--fail", "--noproxy", "*", url, status=None)


class UnderCompose(Sites):
    manager = "compose"

    def __init__(self, stack, folder):
        super().__init__(stack, folder)
        images.ensure(["deploy", "prometheus"], lambda _: None)
        self.network = f"127.{1 + secrets.randbelow(250)}.{secrets.randbelow(250)}"

    def address(self, node, number):
        return f"{self.network}.{number}"

    def own_folder(self, name):
        return str(self.folder / name)

    def copy(self, node):
        home = shutil.copytree(self.out / node, self.folder / f"host of ${node}")
        volumes = [f"secbed-{self.name}-{node}.{kind}" for kind in ("state", "run")]
        self.stack.callback(call, "docker", "volume", "rm", *volumes, status=None)
        down = [*dockerd.compose_command(), "down", "--volumes", "--timeout=1"]
        self.stack.callback(call, *down, cwd=home, status=None)

    def shell(self, node, *command, **options):
        return call(*command, cwd=self.folder / f"host of ${node}", **options)


class UnderSystemd(Sites):
    manager = "systemd"

    def __init__(self, stack, folder, image):
        super().__init__(stack, folder)
        self.image = image
        call("docker", "network", "create", "--internal", self.name)
        stack.callback(call, "docker", "network", "rm", self.name)

    def address(self, node, number):
        if self.machines[node] != node:
            return f"127.0.0.{number}"
        machine = f"{self.name}-{node}"
        self.stack.callback(call, "docker", "rm", "--force", "--volumes", machine)
        options = [
            "--cap-add=SYS_ADMIN",
            "--security-opt=apparmor=unconfined",
            "--cgroupns=private",
            "--tmpfs=/run",
        ]
        call("docker", "run", "--detach", f"--name={machine}", f"--network={self.name}", *options, self.image)
        eventually(
            lambda: call(
                "docker", "exec", machine, "systemctl", "is-active", "multi-user.target", status=None
            ),
            1,
        )
        template = "{{range .NetworkSettings.Networks}}{{.IPAddress}}{{end}}"
        return call("docker", "inspect", f"--format={template}", machine).decode().strip()

    def own_folder(self, name):
        return f"/home/ada/{name}"

    def copy(self, node):
        call("docker", "cp", self.out / node, f"{self.name}-{self.machines[node]}:/root/")

    def shell(self, node, *command, **options):
        machine = f"{self.name}-{self.machines[node]}"
        return call(
            "docker", "exec", "--interactive", f"--workdir=/root/{node}", machine, *command, **options
        )
