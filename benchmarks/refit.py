"""Fit the general scorer's weights from nothing, and write them where the product reads them.

    python -m benchmarks.refit DATA TITLES [--without FAMILY ...] [--out FILE]

DATA holds the public data sets that docs/accuracy.md lists, and TITLES is AutoFJ's benchmark.
Each pass runs every task with the weights so far, and new ones are fitted to the candidates of all
passes. So they meet both a first round's features and those that their own links lead to. Fitted
to the latter alone, they count on links that a hard task never finds.
"""

import argparse
import json
import re
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import torch

from benchmarks.curriculum import Exercise, curriculum
from moalign.model.compute.adam import Adam
from moalign.model.compute.arrays import Bools, Floats, Ints, pack, top
from moalign.model.compute.tensors import tensor
from moalign.model.features.embedding import Embedder, choose_sources
from moalign.model.graph.sides import ONE_TO_ONE
from moalign.model.resolution.assignment import Assignment
from moalign.model.resolution.overlap import Contest, by_ratios, prior_for
from moalign.model.scoring.fitting import keep_signs
from moalign.model.scoring.general import SIDE, WEIGHTS, Pooling
from moalign.model.scoring.network import Network, forward
from moalign.model.scoring.scorer import capped
from moalign.model.settings import Settings
from moalign.model.training.blocks import Candidates
from moalign.model.training.rounds import decide, learn
from moalign.model.training.schedule import schedule
from moalign.model.training.self_training import opening
from moalign.model.training.task import Task

PARTICULAR = re.compile(r"encoder.*|kind.*|fitted_.*|(left|right)_.*_size")
"""Features whose meaning changes from one data set to the next."""
ROUNDS = (1, 3)  # by pass: the first has no weights to go on with
NEAREST, SAMPLED = 4, 0.05  # each entity's best candidates are kept, and a share of the others
HIDDEN, BATCH, STEPS, RATE = 48, 4096, 5000, 0.02
RIVALRY_STEPS = 500  # after which the rivals' claims are worked out again
RIDGE = 5e-5  # beside a mean loss for each link: the fit must carry over to other data
SLIP = 1e-3  # the chance that a published answer is wrong
LEAST_SPREAD, DIGITS = 0.1, 5


@dataclass(frozen=True)
class Pairs:
    """Some of one task's candidates."""

    signs: dict[str, int]  # by input
    inputs: Floats
    ends: tuple[Ints, Ints]
    ceiling: Floats
    is_link: Bools
    weight: Floats
    sizes: list[int]
    links: int


def collected(exercise: Exercise, general: Network, rounds: int) -> Pairs:
    drawn = exercise.task()
    settings = Settings() if exercise.has_text_model else Settings(text_model="none")
    embedder = Embedder(choose_sources(drawn.graphs, settings, "cpu"), "cpu")
    seeds = np.unique(drawn.seeds, axis=0)
    task = Task.of(drawn.graphs, [*map(embedder, drawn.graphs)], seeds, settings, "cpu")
    task = replace(task, general=general)
    state = opening(task)
    for plan in schedule(settings.rounds, max(task.sizes), True)[:rounds]:
        state = decide(task, learn(task, state, plan), seeds[:0], replace(plan, validates=True))
    found, links = state.decided, np.r_[drawn.hidden, seeds[~state.pinned]]
    features, matrix, ceiling = state.context.features(Candidates(*found.pairs), task.workers)
    signs = {f.name: int(f.sign) for f in features if not PARTICULAR.fullmatch(f.name)}

    is_link = np.isin(pack(*found.pairs), pack(*links.T))
    scores = found.log_odds if general.features else matrix @ [f.sign for f in features]
    is_near = is_link.copy()
    for ends in found.pairs:
        is_near[top(ends, scores.astype(np.float32), NEAREST)] = True
    kept = is_near | (np.random.default_rng(exercise.seed).random(len(is_near)) < SAMPLED)
    pooling = Pooling.of([f.name for f in features], [SIDE.sub("lesser", name) for name in signs])
    sizes = [int(mask.sum()) for mask in state.open(task)]
    weight = np.where(is_near, 1, 1 / SAMPLED) / np.sqrt(min(sizes))  # small tasks count too
    return Pairs(
        signs={n: signs[re.sub("lesser|greater", "left", n)] for n in pooling.names},
        inputs=pooling(tensor(matrix[kept])).half().numpy(),
        ends=found[kept].pairs,
        ceiling=ceiling[kept],
        is_link=is_link[kept],
        weight=weight[kept],
        sizes=sizes,
        links=len(links),
    )


def fit(tasks: Sequence[Pairs]) -> Network:
    """By the likelihood of each pair's answer, given how free its rivals leave its entities."""
    signs = dict(sorted(item for task in tasks for item in task.signs.items()))
    names, starts = list(signs), np.cumsum([0, *(len(task.weight) for task in tasks)])
    inputs = torch.zeros(starts[-1], len(names))
    for task, start in zip(tasks, starts, strict=False):
        inputs[start : start + len(task.weight), [*map(names.index, task.signs)]] = tensor(
            task.inputs
        )
    is_link, weight, ceiling = (
        tensor(np.concatenate([getattr(task, name) for task in tasks]))
        for name in ("is_link", "weight", "ceiling")
    )
    used = (inputs != 0).sum(0).clamp(min=1)
    mean, spread = inputs.mean(0), (inputs.square().sum(0) / used).sqrt() / 2 + LEAST_SPREAD
    inputs = (inputs - mean) / spread

    torch.manual_seed(0)
    first = (torch.randn(len(names) + 1, HIDDEN + 1) / len(names) ** 0.5).requires_grad_()
    second = (torch.randn(1, HIDDEN) / HIDDEN).requires_grad_()
    weights = first.detach().numpy(), second.detach().numpy()  # these follow the tensors
    network = Network(
        tuple(names), np.array([*signs.values()]), mean.numpy(), spread.numpy(), *weights
    )
    allowed, adam = [*map(tensor, network.weight_signs())], Adam([first, second], RATE, STEPS)
    for step in range(STEPS):
        if step % RIVALRY_STEPS == 0:
            with torch.no_grad():
                ratios = torch.cat([forward(b, first, second)[:, 0] for b in inputs.split(BATCH)])
            by_task = np.split(ratios.numpy(), starts[1:-1]) if step else [None] * len(tasks)
            prior, free = tensor(np.concatenate([*map(_surroundings, tasks, by_task)], axis=1))
            telling = is_link + (ratios + prior + free).sigmoid().sqrt() + SAMPLED
            chance = weight * telling if step else weight
            batches = torch.multinomial(chance, RIVALRY_STEPS * BATCH, True).view(-1, BATCH)
            stands_for = weight / chance * chance.sum() / (weight * is_link).sum()
        rows = batches[step % RIVALRY_STEPS]
        log_odds = forward(inputs[rows], first, second)[:, 0] + prior[rows]
        log_odds = free[rows] - torch.logaddexp(-log_odds, -ceiling[rows])
        slip = SLIP if step >= RIVALRY_STEPS else 1e-20  # at first, every answer is far off
        costs = -((log_odds * (2 * is_link[rows] - 1)).sigmoid() + slip).log()
        loss = (costs * stands_for[rows]).mean()
        adam.step(loss + RIDGE * (first[:-1].square().sum() + second.square().sum()))
        keep_signs((first, second), allowed)
    return network.of_features(names)


def _surroundings(task: Pairs, ratios: Floats | None) -> Floats:
    """[2, pair]: the prior log-odds, and the log of how far rivals leave the pair free.

    The prior starts from the true overlap, and is then the one that a run would estimate. Else
    links that are made where there are none would cost the network nothing.
    """
    prior, usable = prior_for(task.links, task.sizes, ONE_TO_ONE), np.ones(len(task.weight), bool)
    if ratios is None:
        return np.outer([prior, 0], usable)
    contest = Contest.of(task.ends, ratios, task.ceiling, usable, ONE_TO_ONE)
    prior = by_ratios(contest, task.sizes)[0]
    free = Assignment.of(*task.ends, capped(ratios + prior, task.ceiling), usable, ONE_TO_ONE).free
    return np.stack([prior * usable, np.log(free).sum(axis=0)])


def save(network: Network, path: Path) -> None:
    """A line for each input: its sign, and its weights."""

    def numbers(row: Floats) -> str:
        return json.dumps([round(weight, DIGITS) or 0 for weight in row.tolist()])

    rows = zip(network.features, network.signs, network.first, strict=False)
    inputs = ",\n".join(f'"{name}": [{sign}, {numbers(row)}]' for name, sign, row in rows)
    bias, output = numbers(network.first[-1]), numbers(network.second[0])
    path.write_text(f'{{"inputs": {{\n{inputs}\n}},\n"bias": {bias},\n"output": {output}}}\n')


def blank() -> Network:
    """It says the same of every pair."""
    none, first = np.zeros(0, np.float32), np.zeros((1, 2), np.float32)
    return Network((), none, none, none, first, first[:, :1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("titles", type=Path)
    parser.add_argument("--without", nargs="*", default=[], metavar="FAMILY")
    parser.add_argument("--out", type=Path, default=WEIGHTS)
    args = parser.parse_args()
    exercises = [e for e in curriculum(args.data, args.titles) if e.family not in args.without]
    general, seen = blank(), []
    with ProcessPoolExecutor(None, get_context("spawn"), torch.set_num_threads, (1,)) as pool:
        for number, rounds in enumerate(ROUNDS, 1):
            collect = partial(collected, general=general, rounds=rounds)
            seen += pool.map(collect, exercises, chunksize=4)
            general = fit(seen)
            print(f"Pass {number} of {len(ROUNDS)} over {len(exercises)} tasks is done", flush=True)
    save(general, args.out)


if __name__ == "__main__":
    main()
