"""What precision and recall to expect of the links, and how far off that may be."""

from moalign.model.findings import Estimate
from moalign.model.resolution.overlap import Count

DEVIATIONS = 1.645  # nine times in ten
GENERAL_CHECKS = 40  # on data that it has not seen, the general scorer is as sure as so many seeds


def estimate(links: int, right: float, threshold: float, overlap: Count, held: int) -> Estimate:
    """Of the unseeded `links`, so many should be `right`. `held` seeds have checked that."""
    partnered = max(overlap.mean, 1)
    precision, recall = right / max(links, 1), min(right / partnered, 1)
    checks = 1 / (1 / max(links, 1) + 1 / (held + GENERAL_CHECKS))
    low, high = wilson(recall, checks)
    error = DEVIATIONS * overlap.variance**0.5
    low = min(low, right / (partnered + error))
    high = min(max(high, right / max(partnered - error, 1)), 1)
    return Estimate(threshold, links, precision, recall, wilson(precision, checks), (low, high))


def wilson(share: float, trials: float) -> tuple[float, float]:
    pull = DEVIATIONS**2 / trials
    middle = (share + pull / 2) / (1 + pull)
    reach = (pull * share * (1 - share) + pull**2 / 4) ** 0.5 / (1 + pull)
    return max(min(middle - reach, share), 0.0), min(max(middle + reach, share), 1.0)
