from dataclasses import replace

from moalign.app.export.summary import describe
from moalign.model.findings import (
    Correspondence,
    DoubtfulSeed,
    Estimate,
    SourceCounts,
    Summary,
    Validation,
)

SOURCES = SourceCounts("left", 1200, None), SourceCounts("right", 900, None)
BARE = Summary((1200, 900), 0, 750, 760.0, None, None, (), (), (), (), "cpu", 3.21, SOURCES, 750, 2)


def test_leaves_out_what_a_run_could_not_measure():
    assert describe(BARE).splitlines() == [
        "Entities    1,200 left, 900 right",
        "Duplicates  none seen in left; none seen in right",
        "Links       750 found, beside 0 seeds",
        "Time        3.2 s on cpu",
    ]


def test_shows_estimates_the_best_correspondences_and_the_worst_seeds():
    summary = replace(
        BARE,
        validation=Validation(40, 0.9, 0.975, 0.93),
        expected=Estimate(0.5, 750, 0.961, 0.88),
        correspondences=(
            Correspondence("relation", "knows", "met", 0.9, 2),
            Correspondence("relation", "made_by", "produces", 0.8, 50, "inverse"),
        ),
        doubtful_seeds=tuple(DoubtfulSeed(f"a{n}", f"b{n}", n / 100) for n in range(24, -1, -1)),
        warnings=("Two pictures are broken.",),
    )

    lines = describe(summary).splitlines()

    assert lines[3:8] == [
        "Expected        precision 96.1%, recall 88.0%",
        "Validation      Hits@1 90.0%, Hits@10 97.5%, MRR 0.930 on 40 held-out seeds",
        "Relations       made_by = produces (inverse)",
        "                knows = met",
        "Doubtful seeds  a0 = b0 (probability 0.00)",
    ]
    assert "and 15 more" in lines[-3]
    assert lines[-2] == "Warning         Two pictures are broken."
