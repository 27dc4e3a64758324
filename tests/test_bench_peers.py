"""Benchmarks beside the programs of others: their installation, their versions, and rows without them."""

import json

import pytest
from secbed.common import paths
from secbed.common.errors import BadInput
from secbed.study import bench
from secbed.study.evidence import Evidence

pytestmark = pytest.mark.quick

RIVAL = (
    'fn main() { println!(r#"{{"name": "Against it", "ratio": 0.5, "at_most": 1, "peer": "rival 7.0"}}"#); }'
)


def rows_of(tmp_path, suite, notices=None):
    path = tmp_path / "suite.yml"
    path.write_text(json.dumps({"secbed": 1, "summary": "A test", **suite}))
    return list(
        bench.Bench(path).run(Evidence(tmp_path, None, [].append if notices is None else notices.append))
    )


def printing(**row):
    return ["echo", json.dumps({"name": "Against it", **row})]


def test_a_peer_is_built_once_with_a_notice(tmp_path, monkeypatch):
    monkeypatch.setattr(paths, "UPSTREAM", tmp_path / "upstream" / "bin")
    (tmp_path / "rival" / "src").mkdir(parents=True)
    (tmp_path / "rival" / "src" / "main.rs").write_text(RIVAL)
    (tmp_path / "rival" / "Cargo.toml").write_text(
        '[package]\nname = "rival"\nversion = "7.0.0"\nedition = "2024"'
    )
    suite = {"peers": {"rival": {"folder": "rival"}}, "programs": [["rival"]]}
    for announced in (1, 0):
        [row] = rows_of(tmp_path, suite, notices := [])
        assert (row.ratio, row.verdict, row.peer) == (0.5, "holds", "rival 7.0")
        assert sum("Building rival" in notice.text for notice in notices) == announced


def test_a_row_names_the_version_that_its_peer_gives(tmp_path):
    peers = {"sh": {"ask": ["sh", "-c", "echo shell 1.2"]}}
    [row] = rows_of(tmp_path, {"peers": peers, "programs": [printing(ratio=2, at_most=1, peer="sh")]})
    assert (row.verdict, row.as_json()["peer"]) == ("does not hold", "shell 1.2")


def test_without_its_peer_a_row_is_not_measured_and_says_how_to_get_it(tmp_path):
    ratio = {
        "name": "In a scenario",
        "scenario": "link-delay",
        "of": {"measure": "udp.loss"},
        "peer": "absent",
    }
    suite = {
        "peers": {"absent": {"hint": "ask its makers"}},
        "programs": [["absent"], printing(skipped="no", peer="absent")],
        "ratios": [ratio],
    }
    rows = rows_of(tmp_path, suite)
    assert [(row.verdict, row.remarks) for row in rows] == 3 * [
        ("skipped", "absent is not installed; ask its makers")
    ]
    assert bench.status(rows) == 3
    with pytest.raises(BadInput, match="unknown peer 'absent'"):
        rows_of(tmp_path, {"ratios": [ratio]})
