"""The torrent's benchmarks, on a tiny size."""

import math
import os
import re

import pytest
from helpers import rehearse
from secbed.common import paths


def bench(bin_folder, *arguments, path=f"{paths.TOOLS}{os.pathsep}{os.defpath}"):
    """Its rows, and the CPU times in its log."""
    rows, log = rehearse(bin_folder / "secbed-torrent-lab", *arguments, path=path)
    return rows, [float(time) for time in re.findall(r"cpu_seconds=(\S+)", log)]


def test_a_slowed_transfer_loses_to_libtorrent(bin_folder):
    _, (usual, _) = bench(bin_folder, "bench-plain")
    (goodput, cpu), (slowed, theirs) = bench(bin_folder, "bench-plain", "--slowed")
    assert goodput["ratio"] < goodput["at_least"]
    assert cpu["at_most"] < cpu["ratio"] == pytest.approx(slowed / theirs)
    # So short a transfer by libtorrent is no steady yardstick.
    assert slowed > 4 * usual


def test_without_libtorrent_nothing_is_measured(bin_folder, tmp_path):
    found, _ = bench(bin_folder, "bench-plain", path=str(tmp_path))
    assert [("ratio" in row, "not installed" in row["skipped"]) for row in found] == [(False, True)] * 2


@pytest.mark.slow
def test_a_slowed_coding_peer_misses_every_target(bin_folder):
    pairs = list(zip(bench(bin_folder, "bench")[0], bench(bin_folder, "bench", "--slowed")[0], strict=True))
    assert ["AVX2" in usual["name"] for usual, _ in pairs] == [False] * 4 + [True, False]
    for usual, slowed in pairs:
        if "processor has no" not in usual.get("skipped", ""):
            assert slowed["ratio"] < min(slowed.get("at_least", math.inf), usual["ratio"] / 3)
