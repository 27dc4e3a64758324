"""A trial's `logs/` folder: what each node printed, cut to a size that a long sweep can afford."""

import shutil
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from secbed.common.errors import EnvironmentFailure

CONDUCTOR = "conductor"  # no node may have this name
NODE_BYTES = 256 * 1024
TRIAL_BYTES = 8 * 1024 * 1024
HEAD_BYTES = NODE_BYTES // 4
GAP = b"\n[... the middle of this log is left out ...]\n"
READERS = 8  # Docker takes a while to answer for each container


def keep(folder: Path, names: Sequence[str], read: Callable[[str], bytes]) -> None:
    """Replaces the logs of any earlier attempt at this trial."""
    limit = min(NODE_BYTES, TRIAL_BYTES // len(names))
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(READERS) as pool:
        for name, log in zip(names, pool.map(lambda name: cut(read(name), limit), names), strict=True):
            # Unlike results, logs are not worth a sync each.
            try:
                (folder / f"{name}.log").write_bytes(log)
            except OSError as error:
                raise EnvironmentFailure(
                    f"cannot write {error.filename or folder}: {error.strerror}"
                ) from error


def cut(log: bytes, limit: int) -> bytes:
    """Keeps the start, which says how a program was set up, and more of the end, which says how it failed."""
    if len(log) <= limit:
        return log
    head = limit // 4
    tail = log[len(log) - (limit - head - len(GAP)) :]
    # Decoding drops half a character at either cut.
    return (log[:head] + GAP + tail).decode(errors="ignore").encode()
