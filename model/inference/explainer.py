"""Why an entity, known or new, is or is not each of its candidates."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from moalign.model.comparison.comparer import Findings
from moalign.model.comparison.embeddings import Embeddings
from moalign.model.comparison.wording import Wording, percent
from moalign.model.findings import Evidence
from moalign.model.graph.sides import Side, oriented
from moalign.model.inference.namesakes import Namesakes
from moalign.model.inference.prediction import Prediction, Subject
from moalign.model.inference.predictor import Batch, Predictor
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
            words = [Wording(batch.graphs[s], known[s], self._relations[s]) for s in Side]
            findings = matcher.comparer.compare(batch.views, batch.ends)
            new = (e for e in (subject, others[batch.rows[0]]) if isinstance(e, Prediction))
            prior = np.array(next((entity.prior for entity in new), matcher.prior))
            told.update(zip(batch.rows, matcher.reasons(findings, prior, words), strict=True))
            is_known = batch.views[side.other] is matcher.views[side.other]
            if is_known and isinstance(subject, Prediction) and subject.namesakes:
                told |= self._through(subject, subject.namesakes, batch, findings)
        return [told[row] for row in range(len(others))]

    def _through(
        self, new: Prediction, namesakes: Namesakes, batch: Batch, direct: Findings
    ) -> dict[int, Explanation]:
        """For the candidates whose partners are more like the new entity than they are."""
        side, matcher, graph = new.side, self.predictor.matcher, self.predictor.version.graphs
        heard, rows = np.nonzero(namesakes.partner[:, None] == batch.ends[side.other])
        if not len(rows):
            return {}
        own = (
            Wording(each, graph[side], self._relations[side]) for each in (new.graph, graph[side])
        )
        findings = namesakes[heard].compared(matcher, direct, rows, oriented(side, *own))
        words = [Wording(batch.graphs[s], graph[s], self._relations[s]) for s in Side]
        found = matcher.reasons(findings, np.array(new.prior), words)
        return {batch.rows[row]: reasons for row, reasons in zip(rows, found, strict=True)}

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
