"""How alike two entities' texts are spelled. Runs are long n-grams that ignore spaces."""

from moalign.model.comparison.similarity import Similarity


class AllText(Similarity):
    WITHIN_GRAPH = True
    MEASURES, QUOTED = ("text_grams", "text_runs", "words"), "text_grams"
    KIND, SENTENCE = "text", "All their text is {} alike"


class BorrowedText(Similarity):
    MEASURES, QUOTED = ("borrowed_words",), "borrowed_words"
    KIND, SENTENCE = "text", "The text of their neighbours is {} alike"
