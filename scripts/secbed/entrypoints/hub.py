"""The first process in a block's namespaces. It starts the nodes, and then conducts or answers the conductor."""

import asyncio
import gc
import os
import select
import shutil
import socket
import stat
import subprocess
import sys
import threading
from pathlib import Path

from secbed.common import paths
from secbed.common.errors import SecbedError
from secbed.run import notices
from secbed.run.conductor.blocks import Block
from secbed.run.conductor.client import run_with_watchdog
from secbed.run.conductor.session import Deployment, started
from secbed.run.engines import block, capacity, logs
from secbed.run.engines.job import Job
from secbed.run.layout import ALIVE_FILE, HEARTBEAT, LOG_BYTES, LOOPBACK, PROMETHEUS, prometheus_flags

LOGS_PER_SECOND = 200  # whose size is looked at


def main() -> None:
    # A large plan is many objects and little garbage.
    gc.set_threshold(10_000, 50, 100)
    job = _join_pod() if sys.argv[1] == "-" else Job.model_validate_json(Path(sys.argv[1]).read_bytes())
    notify = notices.printer(as_json=True)
    try:
        if job.pods:
            capacity.refuse(job.plan, job.block)
        asyncio.run(run_with_watchdog(_serve(job, block.start(job), notify), capacity.watch()))
    except SecbedError as error:
        notify(notices.Notice(kind="failed", text=str(error)))
        sys.exit(error.status)


def _join_pod() -> Job:
    """Takes the job from standard input, and ends the hub once that closes or falls silent."""

    def follow() -> None:
        while select.select([0], [], [], 12 * HEARTBEAT)[0] and os.read(0, 1024):
            Path(ALIVE_FILE).touch()
        os._exit(0)

    Path(ALIVE_FILE).touch()
    job = Job.model_validate_json(sys.stdin.buffer.readline())
    threading.Thread(target=follow, daemon=True).start()
    shutil.rmtree(job.trial_folder, ignore_errors=True)
    job.trial_folder.mkdir()
    if not (tun := Path("/dev/net/tun")).exists():
        tun.parent.mkdir(exist_ok=True)
        os.mknod(tun, stat.S_IFCHR | 0o600, os.makedev(10, 200))
    return job


async def _serve(job: Job, blocks: list[Block], notify: notices.Listener) -> None:
    if job.block > 1:
        # Imported late, as are the console's, since a trial of a sweep has no use for a web server.
        from secbed.run.conductor import gathering

        work = gathering.serve(blocks[job.block - 1], job.token)
    elif job.listeners:
        work = _loop(job, blocks, notify)
    else:
        work = _play(job, Deployment(job.token, blocks=blocks), notify)
    await run_with_watchdog(work, _trim_logs(job.trial_folder))


async def _play(job: Job, deployment: Deployment, notify: notices.Listener) -> None:
    try:
        async with started(job.plan, deployment, notify) as session:
            (await session.play_and_count_drops()).save(job.result)
    except SystemExit:
        if not job.hold:
            raise
    if job.hold:
        # The nodes end with the hub. The engine kills it unless the trial has failed.
        notify(notices.Notice(kind="over", text=""))
        await asyncio.Event().wait()


async def _loop(job: Job, blocks: list[Block], notify: notices.Listener) -> None:
    from secbed.console.serve import run

    pages = [socket.socket(fileno=number) for number in job.listeners or ()]
    deployment = Deployment(job.token, blocks=blocks, watch_folder=_start_prometheus(job))
    async with started(job.plan, deployment, notify) as session:
        await run(session, pages, job.trial_folder, f"{LOOPBACK}:{PROMETHEUS.port}")


async def _trim_logs(folder: Path) -> None:
    """Cuts each oversized log down to its start and end, in place. The writers opened it to append."""
    while True:
        for count, log in enumerate(folder.glob("*.log"), 1):
            if not count % LOGS_PER_SECOND:
                await asyncio.sleep(1)
            if log.stat().st_size > LOG_BYTES:
                with log.open("r+b") as file:
                    file.seek(-LOG_BYTES // 10, os.SEEK_END)
                    end = file.read(LOG_BYTES // 10)
                    file.seek(logs.HEAD_BYTES)
                    file.write(logs.GAP + end)
                    file.truncate()
        await asyncio.sleep(1)


def _start_prometheus(job: Job) -> Path:
    """Gives the folder in which it looks for targets."""
    folder = job.trial_folder / "prometheus"
    (folder / "watch").mkdir(parents=True)
    config = shutil.copy(paths.CONFIGS / "prometheus" / "prometheus.yml", folder)
    flags = [
        f"--config.file={config}",
        f"--storage.tsdb.path={folder / 'data'}",
        *prometheus_flags(job.plan.soak.duration),
    ]
    with (job.trial_folder / "prometheus.log").open("ab") as log:
        command = ["prometheus", *flags, f"--web.listen-address=127.0.0.1:{PROMETHEUS.port}"]
        subprocess.Popen(command, stdout=log, stderr=log, env={"PATH": os.environ["PATH"]})
    return folder / "watch"


main()
