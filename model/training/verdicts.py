"""What reviewers' verdicts teach the scorer. They are on hard pairs, and so are no fair sample."""

import numpy as np

from moalign.model.compute.arrays import narrow, pack, unpack
from moalign.model.scoring.fitting import Judged
from moalign.model.scoring.scorer import Scorer, Scores
from moalign.model.training.blocks import Candidates, Context
from moalign.model.training.task import Task

MOST = 5000  # of each kind: more teach nothing new


def judged(task: Task, context: Context, scorer: Scorer) -> Judged | None:
    keys = pack(*task.confirmed.T), task.forbidden
    same, different = (own[:: len(own) // MOST + 1] for own in keys)
    if not len(pairs := np.sort(np.r_[same, different])):
        return None
    _, matrix, ceiling = context.features(Candidates(*narrow(*unpack(pairs))))
    ratio = scorer.ratios(matrix, task.device)
    return Judged(matrix, Scores(ratio, ratio, ceiling), np.isin(pairs, same))
