"""Why an entity, known or new, is or is not each of its candidates."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from moalign.model.comparison.embeddings import Embeddings
from moalign.model.comparison.wording import Wording, percent
from moalign.model.findings import Evidence
from moalign.model.graph.sides import Side
from moalign.model.inference.predictor import Predictor, Subject
from moalign.model.scoring.reasons import reasons
from moalign.model.scoring.softmax import Softmax

Explanation = tuple[Evidence, ...]


@dataclass(frozen=True)
class Explainer:
    predictor: Predictor

    def __call__(
        self, side: Side, subject: Subject, others: Sequence[Subject]
    ) -> list[Explanation]:
        """The evidence for and against each of `others`, strongest first."""
        if softmax := self.predictor.learned.softmax:
            return [self._by_vectors(softmax, side, subject, other) for other in others]
        matcher, known = self.predictor.matcher, self.predictor.version.graphs
        told: dict[int, Explanation] = {}
        for batch in self.predictor.batches(side, subject, others):
            is_known = all(batch.views[s] is matcher.views[s] for s in Side)
            scorer = matcher.scorer if is_known else matcher.newcomer_scorer
            words = [Wording(batch.graphs[s], known[s], self._relations[s]) for s in Side]
            findings = matcher.comparer.compare(batch.views, batch.ends)
            told.update(zip(batch.rows, reasons(findings, scorer, words), strict=True))
        return [told[row] for row in range(len(others))]

    def _by_vectors(
        self, softmax: Softmax, side: Side, subject: Subject, other: Subject
    ) -> Explanation:
        cosine = self.predictor.vector(side, subject) @ self.predictor.vector(side.other, other)
        sentence = Embeddings.SENTENCE.format(percent(float(cosine)))
        return (Evidence(Embeddings.KIND, float(softmax.log_odds(np.array(cosine))), sentence),)

    @cached_property
    def _relations(self) -> list[dict[int, str]]:
        return [
            {place: name for name, place in places.items() if place}
            for places in self.predictor.relations
        ]
