"""`moalign evaluate`."""

import json
from contextlib import closing
from dataclasses import asdict, astuple
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from moalign.app.cli import inputs
from moalign.app.cli.options import Bundle, Device
from moalign.app.cli.startup import preload
from moalign.app.cli.terminal import remark, say, table
from moalign.model.errors import InputError

if TYPE_CHECKING:
    from moalign.model.live.results import Evaluation


def evaluate(
    bundle: Bundle,
    pairs: Annotated[
        Path, typer.Argument(metavar="PAIRS", help="True links, in any form that --seeds takes.")
    ],
    as_json: Annotated[
        bool, typer.Option("--json", help="Write /evaluate's reply, with each pair's rank.")
    ] = False,
    complete: Annotated[
        bool, typer.Option("--complete", help="With --json: the pairs are all the true links.")
    ] = False,
    device: Device = "auto",
    encoding: inputs.Encoding = None,
) -> None:
    """Score a bundle against links that are known to be true."""
    preload("moalign.model.live.aligner")
    from moalign.model.live.aligner import Aligner
    from moalign.model.readers.seeds import read_seeds

    with closing(Aligner.open(bundle, device)) as aligner:
        # The file may name entities that were added, or removed, since training.
        graphs = aligner.graphs()
        truth = read_seeds(
            pairs, graphs, inputs.read_options(encoding=encoding), aligner.version.originals
        )
        if not len(truth.pairs):
            raise InputError(f"{pairs} holds no pairs.")
        remark(*truth.notes)
        left, right = (graphs[s].entities["id"].gather(truth.pairs[:, s]) for s in (0, 1))
        evaluation = aligner.evaluate(sorted(zip(left, right, strict=True)), complete)
    if as_json:
        say(json.dumps(asdict(evaluation)))
    else:
        _show(evaluation, any(aligner.version.duplicates))


def _show(result: "Evaluation", has_duplicates: bool) -> None:
    rankings = {
        "Whole graph": result if result.count else None,
        "Paper's protocol": result.paper,
        "Seen in training": result.seen_in_training,
    }
    table(
        ["Ranking", "Pairs", "Hits@1", "Hits@10", "MRR"],
        [
            [name, f"{s.count:,}", f"{s.hits_at_1:.1%}", f"{s.hits_at_10:.1%}", f"{s.mrr:.3f}"]
            for name, s in rankings.items()
            if s
        ],
    )
    if has_duplicates:
        say()
        scores = {"Pairwise": result.pairwise, "B-cubed": result.b_cubed}
        table(
            ["Clusters of the entities named", "Precision", "Recall", "F1"],
            [[name, *(f"{x:.1%}" for x in astuple(s))] for name, s in scores.items()],
        )
    if not (result.sample and result.complete):
        remark("Every pair was a seed or a decision, so this says nothing about new links.")
        return
    say()
    table(
        ["Links, if the pairs are", "Precision", "Recall", "F1", "Calibration error"],
        [
            [name, *(f"{x:.1%}" for x in (s.precision, s.recall, s.f1, s.calibration_error))]
            for name, s in (
                ("all the true links", result.complete),
                ("a sample of them", result.sample),
            )
        ],
    )
