"""The default way to train: rounds of matching, with the encoder learning from their links."""

import math
from dataclasses import replace

import numpy as np

from moalign.model.compute.arrays import Bools, Ints, pack, unpack
from moalign.model.compute.devices import release_memory
from moalign.model.findings import Validation
from moalign.model.graph.beliefs import LIKELY
from moalign.model.graph.sides import Side
from moalign.model.inference.matcher import Matcher
from moalign.model.resolution.overlap import self_reliance
from moalign.model.scoring.fitting import tempered
from moalign.model.scoring.label_noise import DOUBTFUL
from moalign.model.training.encoding import train_encoder
from moalign.model.training.first_links import first_links
from moalign.model.training.grounding import ground
from moalign.model.training.grouping import first_groups, regroup
from moalign.model.training.outcome import Outcome, ranking_in, ranking_of, validate, with_pinned
from moalign.model.training.rounds import State, decide, learn
from moalign.model.training.schedule import Plan, schedule, spare_rounds
from moalign.model.training.spreading import sketched, spread
from moalign.model.training.task import Task

HELD_SHARE = 0.5  # the others are anchors, whose neighbours the held-out ones need
HELD_SHARE_OF_TABLES = 0.8  # without edges, an anchor is evidence for no other pair
MOST_HELD = 1500  # more teach the scorer nothing new
ENOUGH_HELD = 40  # with fewer, the scorer also learns from links that it found itself
FEWEST_LABELS = 12  # fewer would teach the scorer only their own accidents
MANY_LINKS = 24_000  # fewer get fewer steps, or the encoder would learn them by heart
CLUSTER_ROUNDS = 4  # that teach: a fifth merges more wrongly than rightly
MOST_IN_CLUSTERS = 5000  # links: those of one cluster say much the same
FEWEST_STEPS = 0.2  # of those that the settings ask for
LINKS_A_STEP = 8  # at least: a handful teach it nothing
LEAST_BATCH = 0.25  # likewise for tables, which have no neighbours to learn from
LABELLED_ABOVE = 0.5  # low, or the scorer would never see a hard pair
SELF_DOUBT = 0.6  # at most, of a scorer that took its own links for true, and so is too sure
GROWTH, GROWTH_NOISE = 0.005, 20  # a share of the links, and a number: less is no longer spreading
LAST_GROWTH = 0.002  # the same share, in two rounds with every seed pinned
SETTLED_CHANGE = 0.015  # the share of the links that a last round may add or drop
CONFIRMING = 2  # held-out seeds found, for each link that one contradicts
FEWEST_ANCHORS = 100  # with fewer, all entities of a kind have like surroundings
LARGE = 50_000  # entities a side, past which rounds may be thrifty
NEARLY_ALL = 0.95  # of the partners expected: deeper searches would find few more
FAST_GROWTH = 0.04  # while a round adds this share, the encoder waits


def first_round(task: Task, guesses: Ints | None = None) -> State:
    """`guesses` are pairs of nodes to start from, where an earlier run has found them."""
    plans = schedule(task.settings.rounds, max(task.sizes), task.has_relations)
    task.progress("Matching", 0, len(plans))
    if all(task.duplicates):
        return regroup(task, learn(task, first_groups(task, guesses), plans[0]), plans[0])
    if guesses is not None:
        guesses = np.c_[guesses[:, 0], guesses[:, 1] - task.nodes.start(Side.RIGHT)]
    return _begun(task, opening(task, guesses), plans[0])


def _begun(task: Task, state: State, plan: Plan) -> State:
    labels = _labels(task, state, ~state.pinned, plan)
    plan = replace(plan, thrifty=_is_thrifty(task, state))
    return decide(task, learn(task, state, plan), labels, plan)


def self_train(task: Task, state: State) -> Outcome:
    """The rounds after the first."""
    if all(task.duplicates):
        return _clustered(task, state)
    is_held = ~state.pinned
    plans = schedule(task.settings.rounds, max(task.sizes), task.has_relations)
    teaching, pinning = ([each for each in plans if each.teaches is t] for t in (True, False))
    spare = allowed = spare_rounds(task.settings.rounds, task.has_relations, state.self_taught)
    before = 0
    for number, plan in enumerate(teaching[1:], 1):
        task.progress("Matching", number, len(plans))
        if _is_thrifty(task, state):
            if not (plan.encodes or state.encoder):
                continue  # the encoder has enough links to learn from
            plan = replace(plan, validates=True)
        elif plan.encodes and task.has_relations:  # it should learn from most of the links
            quick = replace(teaching[-1], validates=False)
            state, spare = _repeated(task, state, is_held, quick, before, FAST_GROWTH, spare)
        elif not plan.validates and spare < allowed:
            spare += 1  # those rounds have done this one's work
            continue
        if state.encoder:  # the round before may have kept all its pairs, to validate
            state = replace(state, decided=state.decided.promising())
        earlier, state = state.decided.linked, _round(task, state, is_held, plan)
        before = len(earlier)
        if plan.validates and _has_settled(earlier, state.decided.linked):
            break
    extra = teaching[-1] if task.has_relations else replace(teaching[-1], loose="search")
    state, spare = _repeated(task, state, is_held, extra, before, GROWTH, spare)
    if state.self_taught and state.rests_on_seeds and not _is_confirmed(task, state):
        by_seeds = State.first(task, state.pinned, task.seeds[:0], self_taught=False)
        return self_train(task, _begun(task, by_seeds, plans[0]))
    if state.self_taught and state.is_adapted:
        state = _tempered(task, state)
    validation = _validation(task, state, is_held)
    if is_held.sum() < ENOUGH_HELD:  # so weak a scorer would let wrong links confirm each other
        spare = 0
    state = replace(state, pinned=np.ones_like(is_held), decided=state.decided.promising())
    for number, plan in enumerate(pinning, len(teaching)):
        task.progress("Matching", number, len(plans))
        if plan.ranks:
            state = _round(task, state, is_held, plan)
        elif not _is_thrifty(task, state):
            state = _until_settled(task, state, is_held, plan, spare)
    task.progress("Matching", len(plans), len(plans))

    matcher = _matcher(state)
    encoder, encoded = state.embedded
    last, overlap, trust = state.decided, state.overlap, state.trust
    del state  # with it and the pairs as they were, gigabytes go on a large graph
    release_memory()
    found = float(last.probability[last.probability > LIKELY].sum())
    last = with_pinned(task, task.seeds, last)
    return Outcome(
        encoder=encoder,
        encoded=encoded,
        comparer=matcher.comparer,
        ranking=ranking_of(task, task.seeds, last, encoded),
        validation=validation,
        overlap=overlap._replace(mean=max(overlap.mean - int(is_held.sum()), found)),
        trust=trust,
        matcher=matcher,
    )


def _clustered(task: Task, state: State) -> Outcome:
    """Where both graphs hold duplicates, candidates are no rivals, and rounds decide clusters."""
    rounds = min(task.settings.rounds, CLUSTER_ROUNDS)
    plans = schedule(rounds, max(task.sizes), task.has_relations)
    for number, plan in enumerate(plans):
        if plan.is_first or not (
            plan.teaches or plan.ranks
        ):  # no seeds were held out, so none return
            continue
        task.progress("Matching", number, len(plans))
        if plan.teaches:
            state = learn(task, state, replace(plan, hubness=True))
        if plan.encodes:
            state = _with_encoder(task, state, task.seeds)
        release_memory()
        state = regroup(task, state, plan)
        release_memory()
    task.progress("Matching", len(plans), len(plans))

    assert state.groups
    matcher, (encoder, encoded) = _matcher(state), state.embedded
    return Outcome(
        encoder=encoder,
        encoded=encoded,
        comparer=matcher.comparer,
        ranking=ranking_in(task, state.groups, state.decided, encoded),
        validation=None,
        overlap=state.overlap,
        trust=state.trust,
        matcher=matcher,
        groups=state.groups,
    )


def _matcher(state: State) -> Matcher:
    assert state.context and state.scorer
    kept = tuple(replace(v, profiles=v.profiles.without_inputs()) for v in state.context.views)
    return Matcher(state.context.comparer, kept, state.scorer, state.prior)


def opening(task: Task, guesses: Ints | None = None) -> State:
    """Before the first round: which seeds are held out, and what is guessed."""
    related = task.has_relations
    is_held = task.held_out(HELD_SHARE if related else HELD_SHARE_OF_TABLES, MOST_HELD)
    self_taught = bool(is_held.sum() < ENOUGH_HELD)
    if guesses is not None:
        return State.first(task, ~is_held, guesses, self_taught)
    needed = self_taught or not related
    alike = first_links(task, task.open(task.seeds[~is_held])) if needed else task.seeds[:0]
    guesses = spread(task, is_held, alike) if task.has_anchors else alike
    state = State.first(task, ~is_held, guesses, self_taught)
    return replace(state, rests_on_seeds=related and len(alike) < is_held.sum())


def _is_confirmed(task: Task, state: State) -> bool:
    """By the held-out seeds. Links that rest on neighbours alone can all vouch for each other."""
    held, links = task.seeds[~state.pinned], state.decided.linked
    left, right = unpack(links)
    found = np.isin(links, pack(*held.T)).sum()
    contradicted = (np.isin(left, held[:, 0]) | np.isin(right, held[:, 1])).sum() - found
    return bool(found > CONFIRMING * contradicted)


def _has_settled(earlier: Ints, links: Ints) -> bool:
    return len(np.setxor1d(earlier, links)) <= SETTLED_CHANGE * len(links)


def _is_thrifty(task: Task, state: State) -> bool:
    """On a large graph, the first round is; and so is any after nearly all partners are found."""
    is_done = state.is_adapted and state.decided.links >= NEARLY_ALL * state.overlap.mean
    return task.settings.thrifty and max(task.sizes) > LARGE and (is_done or not state.scorer)


def _round(task: Task, state: State, is_held: Bools, plan: Plan) -> State:
    if _is_thrifty(task, state):
        plan = replace(plan, thrifty=True, hubness=False)
    state = learn(task, state, plan)
    if plan.encodes:
        state = _with_encoder(task, state, task.seeds[~is_held])
    elif task.has_anchors and not state.encoder:
        state = _with_surroundings(task, state)
    labels = _labels(task, state, is_held, plan) if plan.teaches else task.seeds[:0]
    return decide(task, state, labels, plan)


def _repeated(
    task: Task, state: State, is_held: Bools, plan: Plan, before: int, growth: float, spare: int
) -> tuple[State, int]:
    """More rounds, while each adds that share to the links `before`; and how many are left."""
    while spare > 0 and state.is_adapted:
        if state.decided.links - before <= growth * before + GROWTH_NOISE:
            break
        before, state = state.decided.links, replace(state, decided=state.decided.promising())
        state, spare = _round(task, state, is_held, plan), spare - 1
    return state, spare


def _until_settled(task: Task, state: State, is_held: Bools, plan: Plan, spare: int) -> State:
    """Rounds that teach nothing are quick, so they may go on for smaller gains."""
    state, counts = _round(task, state, is_held, plan), list[int]()
    for _ in range(spare):
        earlier, state = state.decided.linked, _round(task, state, is_held, plan)
        counts.append(len(earlier))
        # Some links flip back and forth for ever, so growth is measured over two rounds.
        has_stalled = len(counts) > 1 and state.decided.links <= (1 + LAST_GROWTH) * counts[-2]
        if has_stalled or _has_settled(earlier, state.decided.linked):
            break
    return state


def _tempered(task: Task, state: State) -> State:
    assert state.scorer
    trust = 1 - SELF_DOUBT * (1 - self_reliance(state.overlap.mean, task.sizes))
    return replace(state, scorer=tempered(state.scorer, state.prior, trust))


def _with_surroundings(task: Task, state: State) -> State:
    """Until the encoder is trained, its anchor codes stand in for its vectors."""
    assert state.context
    if len(links := state.context.comparer.beliefs.confident()) < FEWEST_ANCHORS:
        return state
    release_memory()
    vectors = sketched(task, links)
    views = [state.context.views[side].with_encoder(vectors[side]) for side in Side]
    return replace(state, context=replace(state.context, views=views))


def _with_encoder(task: Task, state: State, pinned: Ints) -> State:
    """It is trained on the pinned seeds and the confident links."""
    assert state.context
    comparer = state.context.comparer
    links = np.unique(np.r_[comparer.beliefs.confident(), pinned], axis=0)
    links = links if len(links) else task.seeds
    anchors = np.arange(task.sizes[0]).repeat(2).reshape(-1, 2) if task.is_pooled else links
    grounding, own = ground(task, comparer, anchors)
    if all(task.duplicates):
        links = links[:: len(links) // MOST_IN_CLUSTERS + 1]
    steps = math.ceil(task.settings.steps * np.clip(len(links) / MANY_LINKS, FEWEST_STEPS, 1))
    steps = min(steps, len(links) // LINKS_A_STEP + 1)
    share = 1 if task.has_relations else np.clip(len(links) / MANY_LINKS, LEAST_BATCH, 1)
    batch_size = max(int(share * task.settings.batch_size), 2)
    settings = task.settings.model_copy(update={"steps": steps, "batch_size": batch_size})
    near = state.decided if task.has_relations and not any(task.duplicates) else None
    encoder, encoded = train_encoder(replace(task, settings=settings), grounding, own, links, near)
    del grounding, own
    views = [state.context.views[side].with_encoder(encoded[side]) for side in Side]
    release_memory()
    context = replace(state.context, views=views)
    return replace(state, context=context, encoder=encoder)


def _validation(task: Task, state: State, is_held: Bools) -> Validation | None:
    last, (_, encoded) = state.decided, state.embedded
    held, pinned = task.seeds[is_held], task.seeds[~is_held]
    asked = with_pinned(task, pinned, last[np.isin(last.left, held[:, 0])])
    ranking = ranking_of(task, pinned, asked, encoded)
    return validate(task, held, pinned, ranking, encoded)


def _labels(task: Task, state: State, is_held: Bools, plan: Plan) -> Ints:
    """The held-out seeds that are not in doubt; if they are too few, likely links as well."""
    held, last = task.seeds[is_held & (state.trust >= DOUBTFUL)], state.decided
    if not state.self_taught:
        return held
    if plan.is_first:  # guesses are only what is most alike, and teach nothing
        return held[:0]
    free = task.open(task.seeds)
    likely = (last.probability > LABELLED_ABOVE) & free[0][last.left] & free[1][last.right]
    rows = np.random.default_rng(task.settings.seed).permutation(np.flatnonzero(likely))[:MOST_HELD]
    labels = np.concatenate([held, np.stack([last.left[rows], last.right[rows]], axis=1)])
    return labels if len(labels) >= FEWEST_LABELS else labels[:0]
