"""How alike two entities' texts are spelled. Runs are long n-grams that ignore spaces."""

from moalign.model.comparison.protocol import Feature, Pairs
from moalign.model.comparison.similarity import Similarity
from moalign.model.comparison.terms import term_features
from moalign.model.comparison.wording import Wording
from moalign.model.compute.arrays import Floats


class Names(Similarity):
    MEASURES, QUOTED = ("label_grams", "label_runs"), "label_grams"
    KIND, SENTENCE = "text", "The names are spelled {} alike"

    def features(self, pairs: Pairs) -> dict[Feature, Floats]:
        return super().features(pairs) | term_features("label_words", pairs, is_relative=True)

    def shown(self, words: Wording, entity: int) -> str | None:
        return words.label(entity)


class AllText(Similarity):
    MEASURES, QUOTED = ("text_grams", "text_runs", "words"), "text_grams"
    KIND, SENTENCE = "text", "All their text is {} alike"


class BorrowedText(Similarity):
    MEASURES, QUOTED = ("borrowed_words",), "borrowed_words"
    KIND, SENTENCE = "text", "The text of their neighbours is {} alike"
