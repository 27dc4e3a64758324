"""What `secbed reproduce` and `secbed bench` show."""

from secbed.cli import terminal
from secbed.study import reproduce
from secbed.study.rows import Row


def show_claims(findings: reproduce.Findings) -> None:
    for paper in findings.papers:
        rows = [
            (f.claim, f.paper, str(f.ours or ""), f.bound, f.verdict, "; ".join(f.remarks))
            for f in paper.findings
        ]
        terminal.table(f"\n{paper.title}", ["Claim", "Paper", "Ours", "Holds if", "Verdict", "Remarks"], rows)
        for note in paper.notes:
            terminal.say(f"Note: {note}")
        for name in (name for name, ok in paper.figures.items() if not ok):
            terminal.say(f"An expectation of {name} failed.", "bold red")


def show_benchmarks(rows: list[Row]) -> None:
    cells = [
        (
            row.name,
            str(row.measured or ""),
            str(row.target),
            row.verdict if row.measured else "not measured",
            "; ".join(filter(None, [row.peer, _doubt(row), row.remarks])),
        )
        for row in rows
    ]
    terminal.table("", ["Benchmark", "Ratio (95% interval)", "Target", "Verdict", "Remarks"], cells)


def _doubt(row: Row) -> str:
    return row.measured.doubt if row.measured and row.verdict in ("inconclusive", "not tested") else ""
