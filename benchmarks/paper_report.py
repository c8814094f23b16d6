"""Sets the measured runs beside the paper's figures: report.md and two plots."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from benchmarks import paper_published as published
from benchmarks import paper_runs as plan
from benchmarks.paper_runs import DB, EMOJI, PAIRS, SHARES, YAGO, Run, Runs
from moalign.model.compute.arrays import Floats

METRICS = {"mrr": "MRR", "hits_at_1": "Hits@1", "hits_at_10": "Hits@10"}
TITLES = {DB: "FB15K-DB15K", YAGO: "FB15K-YAGO15K", EMOJI: "emoji"}
ABSENT = "-"

Results = Mapping[Run, Mapping[str, Any]]


def write_report(results: Results, out: Path) -> None:
    sections = {
        "Table 1": _table_1,
        "Our additions": _additions,
        "Table 2": _table_2,
        "Table 3": _table_3,
        "Figure 3": _figure_3,
        "Figure 4": _figure_4,
        "The default encoder alone": _alone,
        "Time": _times,
    }
    blocks = ["# The paper, reproduced", "Three figures are MRR / Hits@1 / Hits@10, in percent."]
    for title, section in sections.items():
        blocks += [f"## {title}", *section(results)]
    (out / "report.md").write_text("\n\n".join(blocks) + "\n", encoding="utf-8")
    _plot_deletions(results).savefig(out / "paper-figure-3.png", dpi=110)
    _plot_interference(results).savefig(out / "paper-figure-4.png", dpi=110)


def _scores(results: Results, runs: Runs, protocol: str = "paper") -> Floats:
    """[run, metric]; NaN until every repeat is measured."""
    if not all(run in results for run in runs):
        return np.full((1, len(METRICS)), np.nan)
    return 100 * np.array([[results[run][protocol][m] for m in METRICS] for run in runs])


def _three(figures: Iterable[float | None]) -> str:
    cells = [ABSENT if x is None or np.isnan(x) else f"{x:.1f}" for x in figures]
    return ABSENT if set(cells) == {ABSENT} else " / ".join(cells)


def _cell(results: Results, runs: Runs, protocol: str = "paper") -> str:
    return _three(_scores(results, runs, protocol).mean(0))


def _change(results: Results, runs: Runs, base: Runs) -> str:
    """The paper's Δ Avg. Repeats are paired by split, and ± is the standard deviation."""
    changes = (_scores(results, runs) - _scores(results, base)).mean(1)
    if runs == base or np.isnan(changes).any():
        return ""
    spread = f" ± {changes.std(ddof=1):.1f}" if len(changes) > 1 else ""
    return f"{round(changes.mean(), 1) + 0.0:+.1f}{spread}"


def _published_change(figures: Sequence[float], base: Sequence[float]) -> str:
    return "" if figures == base else f"{np.mean(figures) - np.mean(base):+.1f}"


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [f"| {' | '.join(cells)} |" for cells in (header, *rows)]
    return "\n".join([lines[0], "|---" * len(header) + "|", *lines[1:]])


def _table_1(results: Results) -> Iterator[str]:
    for data in PAIRS:
        ours, literal = plan.TABLE_1[data], plan.LITERAL[data]
        splits = _scores(results, ours[20])
        spread = _three(splits.std(0, ddof=1)) if len(splits) > 1 else ABSENT
        rows = [[name, *map(_three, row)] for name, row in published.TABLE_1[data].items()]
        rows += [
            ["**Here: `--preset paper`**", *(f"**{_cell(results, ours[s])}**" for s in SHARES)],
            ["its standard deviation over three splits", spread, "", ""],
            ["with the literal loss", *(_cell(results, literal[s]) for s in SHARES)],
        ]
        yield _table([TITLES[data], *(f"{share}% seeds" for share in SHARES)], rows)


def _additions(results: Results) -> Iterator[str]:
    rows = [[name, *(_cell(results, by[d]) for d in PAIRS)] for name, by in plan.ADDITIONS.items()]
    yield _table(["20% seeds, split 1", *(TITLES[data] for data in PAIRS)], rows)
    rows = [[f"`{changes}`", _cell(results, runs)] for changes, runs in plan.SECOND_TRIES.items()]
    yield _table(["One setting changed", TITLES[DB]], rows)


def _table_2(results: Results) -> Iterator[str]:
    full, theirs = plan.TABLE_2["MoAlign"], published.TABLE_2
    for n, data in enumerate(PAIRS):
        rows = [
            [
                name,
                _three(theirs[name][n]),
                _published_change(theirs[name][n], theirs["MoAlign"][n]),
                _cell(results, by[data]),
                _change(results, by[data], full[data]),
            ]
            for name, by in plan.TABLE_2.items()
        ]
        rows += [
            [f"MoAlign, `{run.changes}`", "", "", _cell(results, [run]), change]
            for run in plan.RETRAINED[data]
            for change in [_change(results, [run], full[data])]
        ]
        yield _table([f"{TITLES[data]}, 80% seeds", "The paper", "Δ", "Here", "Δ"], rows)
    rows = [
        [name, _cell(results, by[EMOJI]), _change(results, by[EMOJI], full[EMOJI])]
        for name, by in plan.TABLE_2.items()
    ]
    yield _table(["emoji, 20% seeds", "Here", "Δ"], rows)


def _table_3(results: Results) -> Iterator[str]:
    first, theirs = plan.TABLE_3["nvt"], published.TABLE_3
    shown = [d for d in (DB, EMOJI) if _cell(results, plan.TABLE_3["ntv"][d]) != ABSENT]
    header = ["Order", f"The paper, {TITLES[DB]}", "Δ"]
    header += [cell for data in shown for cell in (f"Here, {TITLES[data]}", "Δ")]
    rows = []
    for order, by in plan.TABLE_3.items():
        row = [" → ".join(order.upper()), _three(theirs[order])]
        row.append(_published_change(theirs[order], theirs["nvt"]))
        for data in shown:
            row += [_cell(results, by[data]), _change(results, by[data], first[data])]
        rows.append(row)
    yield _table(header, rows)


def _deleted(delete: str) -> str:
    return " and ".join(delete.split()) or "nothing"


def _figure_3(results: Results) -> Iterator[str]:
    yield "![Accuracy with attributes deleted](paper-figure-3.png)"
    rows = [
        [_deleted(delete), *(_cell(results, by[delete]) for by in plan.FIGURE_3.values())]
        for delete in plan.DELETIONS
    ]
    yield _table(["Deleted", *(TITLES[data] for data in plan.FIGURE_3)], rows)


def _figure_4(results: Results) -> Iterator[str]:
    yield "![Accuracy with neighbours or attributes replaced](paper-figure-4.png)"
    rows = [
        [f"{percent}%", *(_cell(results, by[percent]) for by in plan.FIGURE_4.values())]
        for percent in (0, *plan.INTERFERENCE)
    ]
    yield _table(["Replaced", *(what.capitalize() for what in plan.FIGURE_4)], rows)


def _alone(results: Results) -> Iterator[str]:
    rows = [
        [TITLES.get(name, name), _cell(results, runs), _cell(results, runs, "whole")]
        for name, runs in plan.ALONE.items()
    ]
    yield _table(["20% seeds", "Paper's protocol", "Whole graph"], rows)


def _times(results: Results) -> Iterator[str]:
    groups: dict[tuple[str, ...], list[Mapping[str, Any]]] = {}
    for run, result in results.items():
        key = run.preset, TITLES[run.data], result["device"], str(result["threads"])
        groups.setdefault(key, []).append(result)
    rows = []
    for key, found in groups.items():
        cpu, wall = ([result[name] for result in found] for name in ("cpu_seconds", "seconds"))
        times = [f"{np.median(values):.0f}, {max(values):.0f}" for values in (cpu, wall)]
        rows.append([*key, str(len(found)), *times])
    header = ["Preset", "Data", "Device", "Threads", "Runs"]
    header += ["CPU seconds: median, most", "Wall seconds: median, most"]
    yield _table(header, rows)


def _plot_deletions(results: Results) -> Figure:
    figure = Figure(figsize=(9, 3.4), layout="constrained")
    for axes, (data, by) in zip(figure.subplots(1, 2), plan.FIGURE_3.items(), strict=True):
        means = {delete: _scores(results, runs).mean(0) for delete, runs in by.items()}
        shown = [delete for delete in by if not np.isnan(means[delete]).any()]
        for n, delete in enumerate(shown):
            width = 0.84 / len(shown)
            places = np.arange(len(METRICS)) + (n + 0.5) * width - 0.42
            colour = f"C{plan.DELETIONS.index(delete)}"
            bars = axes.bar(places, means[delete], width, label=_deleted(delete), color=colour)
            axes.bar_label(bars, fmt="%.0f", fontsize=8)
        axes.set(title=f"{TITLES[data]}, {by[''][0].share}% seeds", ylim=(0, 108), ylabel="%")
        axes.set_xticks(range(len(METRICS)), METRICS.values())
        axes.spines[["top", "right"]].set_visible(False)
    entries = {
        label: handle
        for axes in figure.axes
        for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    if entries:
        figure.legend(entries.values(), entries, title="Deleted", loc="outside right center")
    return figure


def _plot_interference(results: Results) -> Figure:
    figure = Figure(figsize=(9, 3.2), layout="constrained")
    figure.suptitle(f"{TITLES[DB]}, 80% seeds")
    for n, (axes, metric) in enumerate(
        zip(figure.subplots(1, 3, sharey=True), METRICS.values(), strict=True)
    ):
        for what, by in plan.FIGURE_4.items():
            means = [_scores(results, runs).mean(0)[n] for runs in by.values()]
            axes.plot(list(by), means, marker="o", label=what)
        axes.set(title=metric, xlabel="Replaced (%)", xticks=[0, *plan.INTERFERENCE])
        axes.grid(alpha=0.3)
    figure.axes[0].set_ylabel("%")
    figure.axes[-1].legend(loc="lower left")
    return figure
