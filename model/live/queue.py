"""The pairs most worth a person's verdict, and what a random sample of the links has shown."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice

import numpy as np
import polars as pl

from moalign.index.journal import JournalError
from moalign.model.graph.graph import Graph
from moalign.model.graph.sides import Side
from moalign.model.live.aligner import Aligner
from moalign.model.live.results import Audit, Question, Queue, Reason
from moalign.model.training.estimates import wilson

RIVALS = 3  # of each left entity
WEIGHED = 10_000  # left entities: far more than any batch needs
DOUBLING = 4  # the logarithm of the 54 neighbours that double a verdict's use
WORTHWHILE = 0.02  # the chance of being wrong, from which a pair counts as waiting
SAMPLED = 5  # one pair in so many is a random link
LONGEST_GAP = 2  # unjudged links in a row, after which judged ones were no longer drawn by chance
CLAIM_SECONDS = 15 * 60  # after a reviewer last asked, their pairs go to others


def queue(aligner: Aligner, limit: int, by: str | None = None) -> Queue:
    """No entity comes twice. With a reviewer's name, the pairs are kept from other reviewers."""
    revision, verdicts = aligner.revision, _verdicts(aligner)
    doubts, sample = _doubted_seeds(aligner, verdicts), aligner.sample
    weighed, others = aligner.doubtful_links(RIVALS, WEIGHED)
    best = _by_usefulness(aligner, weighed)
    sides = ("left", "left") if aligner.version.pool else ("left", "right")
    pairs: list[Question] = []

    def choose(held: set[str]) -> set[str]:
        taken, pairs[:] = set(held), []

        def free(questions: Iterator[Question]) -> Iterator[Question]:
            for each in questions:
                if taken.isdisjoint(
                    ends := (f"{sides[0]} {each.left}", f"{sides[1]} {each.right}")
                ):
                    taken.update(ends)
                    yield each

        turns = [(len(verdicts) + place) % SAMPLED == 0 for place in range(1, limit + 1)]
        unjudged = (q for q in _questions(sample, "sample") if _is_open(aligner, q, verdicts))
        random = iter([*islice(free(unjudged), sum(turns))])  # first, so that none is passed over
        useful = free(chain(doubts, _questions(best, "informative")))
        for is_random in turns:
            pairs.extend(islice(chain(random, useful) if is_random else chain(useful, random), 1))
        return taken - held

    is_claimed = False
    with suppress(JournalError):  # where it cannot be written, nobody can judge either
        if by:
            aligner.journal.claim(by, choose, CLAIM_SECONDS)
            is_claimed = True
    if not is_claimed:
        choose(set())
    remaining = len(doubts) + best.filter(pl.col("use") >= WORTHWHILE)["left_id"].n_unique()
    remaining += int(np.count_nonzero(others >= WORTHWHILE))
    return Queue(pairs, remaining, _audit(sample, verdicts), revision)


def audit(aligner: Aligner) -> Audit:
    return _audit(aligner.sample, _verdicts(aligner))


def open_pairs(aligner: Aligner) -> pl.DataFrame:
    """Each left entity's best candidate, unless a seed or a decision has settled it."""
    return aligner.links(top=1).filter(pl.col("source").fill_null("model") == "model")


def usefulness(probability: pl.Series, accepted: pl.Series, degree: pl.Series) -> pl.Series:
    """The chance that the model has a pair wrong, raised by the neighbours that lean on it."""
    wrong = (accepted.cast(pl.Float64) - probability).abs()
    return wrong * (1 + degree.log1p() / DOUBLING)


def settled_beside(pairs: pl.DataFrame, sides: Sequence[Side]) -> pl.Series:
    """By pair: how many rival pairs its verdict is expected to put right.

    `same` ends its entities' other links. `different` leaves its probability to the best rival.
    """
    own, settled = pl.col("probability"), []
    for end in (f"{side}_id" for side in sides):
        linked = pl.col("accepted").sum().over(end) - pl.col("accepted").cast(pl.UInt32)
        free = own * ~pl.col("accepted")
        is_best = pl.int_range(pl.len()).over(end) == free.arg_max().over(end)
        rival = (
            pl.when(is_best).then((free * ~is_best).max().over(end)).otherwise(free.max().over(end))
        )
        settled.append(own * linked + (2 * rival - (1 - own)).clip(lower_bound=0) * (linked == 0))
    return pairs.select(pl.sum_horizontal(pl.lit(0.0) * own, *settled)).to_series()


def _by_usefulness(aligner: Aligner, pairs: pl.DataFrame) -> pl.DataFrame:
    pairs = pairs.filter(pl.col("source").fill_null("model") == "model")
    pairs = pairs.filter(pl.col("probability") > 0)
    left, right = aligner.version.graphs
    degree = np.minimum(_degrees(left, pairs["left_id"]), _degrees(right, pairs["right_id"]))
    use = usefulness(pairs["probability"], pairs["accepted"], pl.Series(degree))
    use += settled_beside(pairs, aligner.version.duplicates.single)
    return pairs.with_columns(use=use).sort("use", "left_id", descending=[True, False])


def _audit(sample: pl.DataFrame, verdicts: dict[tuple[str, str], str]) -> Audit:
    found, gap = [], 0
    for pair in sample.select("left_id", "right_id").iter_rows():
        gap = 0 if pair in verdicts else gap + 1
        if gap >= LONGEST_GAP:
            break
        found += [verdicts[pair] == "same"] if pair in verdicts else []
    if not found:
        return Audit(0, 0, None, None)
    share = sum(found) / len(found)
    return Audit(len(found), sum(found), share, wilson(share, len(found)))


def _verdicts(aligner: Aligner) -> dict[tuple[str, str], str]:
    across = (c for c in aligner.verdicts() if c.kind == "decision" or aligner.version.pool)
    return {(change.first, change.second): str(change.value) for change in across}


def _is_open(aligner: Aligner, pair: Question, verdicts: dict[tuple[str, str], str]) -> bool:
    is_whole = aligner.has(pair.left, Side.LEFT) and aligner.has(pair.right, Side.RIGHT)
    return is_whole and (pair.left, pair.right) not in verdicts


def _questions(pairs: pl.DataFrame, reason: Reason) -> Iterator[Question]:
    columns = pairs.select("left_id", "right_id", "left_label", "right_label", "probability")
    for left, right, left_label, right_label, probability in columns.iter_rows():
        yield Question(left, right, left_label, right_label, probability, reason)


def _doubted_seeds(aligner: Aligner, verdicts: dict[tuple[str, str], str]) -> list[Question]:
    def question(left: str, right: str, probability: float) -> Question:
        labels = aligner.label(left, Side.LEFT), aligner.label(right, Side.RIGHT)
        return Question(left, right, *labels, probability, "doubtful_seed")

    seeds = (
        question(s.left, s.right, s.probability) for s in aligner.version.summary.doubtful_seeds
    )
    return [seed for seed in seeds if _is_open(aligner, seed, verdicts)]


def _degrees(graph: Graph, ids: pl.Series) -> pl.Series:
    """An entity added since training has none."""
    numbers = graph.numbers(ids.to_list())
    return pl.Series(graph.degrees[numbers] * (numbers >= 0))
