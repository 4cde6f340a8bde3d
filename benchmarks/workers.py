"""The cost of starting, and two workers against one. It needs two idle cores."""

import subprocess

from harness import SIMSTUDY, Table, command_seconds, timed

STUDY = ["run", "study=de_la_torre", "progress=false"]
LEVELS = "[0.05,0.06,0.07,0.08,0.09,0.1,0.11,0.12,0.13,0.14]"
LARGE_GRID = [
    *("+grid.n=range(100,1100,100)", f"+grid.g={LEVELS}", f"+grid.s={LEVELS}"),
    *("generate.n_persons=${grid.n}", "generate.items.guess=${grid.g}"),
    "generate.items.slip=${grid.s}",
]


def refused(*arguments):
    assert subprocess.run([*SIMSTUDY, *arguments], capture_output=True).returncode == 2


def seconds(*arguments):
    return command_seconds(*SIMSTUDY, *arguments)


def main():
    table = Table("Starting", "Command", "Seconds", "Target", "")
    for label, work, target in (
        ("--help", lambda: seconds("--help"), 0.3),
        ("A misspelt key", lambda: refused("run", "sed=1"), 1),
        ("A misspelt model", lambda: refused("run", "generate.items.kind=dinna"), 1),
    ):
        median, _ = timed(work, budget=3)
        table.row(label, f"{median:.2f}", target, Table.verdict(median <= target))
    for label, arguments in (
        ("Two replications on two workers", ["replications=2", "cluster.workers=2"]),
        ("A dry run of 1,000 conditions", [*LARGE_GRID, "dry_run=true"]),
    ):
        table.row(label, f"{seconds(*STUDY, *arguments):.2f}", "", "")

    few, more = (seconds(*STUDY, "cluster.workers=1", f"replications={n}") for n in (20, 220))
    count = round(60 * 200 / (more - few))  # a minute's work
    one, two = (seconds(*STUDY, f"cluster.workers={n}", f"replications={count}") for n in (1, 2))
    table = Table("Two workers", "Replications", "One, s", "Two, s", "Ratio", "Target 1.8")
    table.row(
        count, f"{one:.1f}", f"{two:.1f}", f"{one / two:.2f}", Table.verdict(one / two >= 1.8)
    )
