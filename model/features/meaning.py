"""Whether a text model can tell anything of the labels that their spelling does not."""

from collections.abc import Sequence

import polars as pl

from moalign.model.features.fields.pairing import PERSON_KINDS
from moalign.model.features.fields.tokens import OTHER_SCRIPT
from moalign.model.graph.graph import Graph
from moalign.model.graph.sides import Side, each_graph
from moalign.model.readers.field_kinds import field_kinds

FEW_LABELS = 10_000  # so few take seconds, and the model gains up to a point on them
SHARED_WORDS = 0.9  # of each side's words, if both are written in one vocabulary
FOREIGN = 0.01  # the share of names in other scripts from which romanising them may not do


def needs_meaning(labels: Sequence[pl.DataFrame], graphs: Sequence[Graph]) -> bool:
    """`labels` are by side: the facts that would be embedded."""
    if not all(own.height for own in labels):
        return False
    if all(each_graph(graphs, lambda side: _names_people(labels[side], graphs[side]))):
        return False
    if pl.concat([own["text"] for own in labels]).n_unique() <= FEW_LABELS:
        return True
    words = each_graph(graphs, lambda side: _words(labels[side]["text"]))
    if graphs[0] is graphs[1]:
        return bool(words[0].is_duplicated().sum() < SHARED_WORDS * len(words[0]))
    return any(
        words[side].is_in(words[side.other].unique().implode()).sum()
        < SHARED_WORDS * len(words[side])
        for side in Side
    )


def _names_people(labels: pl.DataFrame, graph: Graph) -> bool:
    """A person's name means nothing, though a model may know it in another script."""
    kinds = field_kinds(graph)
    foreign = labels["text"].str.contains(OTHER_SCRIPT.pattern).sum()
    return (
        all(kinds[name] in PERSON_KINDS for name in labels["attribute"].unique())
        and foreign <= FOREIGN * labels.height
    )


def _words(texts: pl.Series) -> pl.Series:
    return texts.str.to_lowercase().str.extract_all(r"[^\W_]+").explode().drop_nulls()
