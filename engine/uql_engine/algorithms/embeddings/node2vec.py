"""node2vec (Grover and Leskovec, 2016): O(walk steps × window × negatives × dimension).

Walks are made again for each pass and never stored, so memory is that of the vectors.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Annotated

import numpy as np
from msgspec.structs import replace

from uql_engine.algorithms._matrix import divide
from uql_engine.algorithms.embeddings._embedding import EMBEDDING_SHAPE, Dimension, embedding_output, require_room
from uql_engine.algorithms.embeddings._skip_gram import SkipGram
from uql_engine.algorithms.embeddings._walks import OutwardBias, ReturnBias, Starts, Walker, WalkLength, WalkNum
from uql_engine.arrays import MISSING, Floats, Indices, Ints
from uql_engine.catalog import Directed, GraphView, Output, Param, Seed, Weights, algorithm
from uql_engine.errors import ArgumentError, DataError
from uql_engine.runtime import current_job, map_ranges
from uql_engine.runtime.random import generator

_BATCH_STEPS, _BATCH_WORDS = 2**28, 200_000
_FEWEST_BATCHES = 100  # the learning rate falls between batches
_LARGEST_SANE = 1e3  # trained vectors hold numbers of about 1


@algorithm(EMBEDDING_SHAPE, example="{dimension: 4, walk_length: 10, window_size: 3, sub_sample_alpha: 0}")
def node2vec(
    graph: GraphView,
    *,
    dimension: Dimension = 128,
    ids: Starts = None,
    walk_length: WalkLength = 80,
    walk_num: WalkNum = 10,
    p: ReturnBias = 1.0,
    q: OutwardBias = 1.0,
    direction: Directed = "both",
    weight: Weights = None,
    window_size: Annotated[int, Param("How many steps apart two nodes of a walk may be, to be paired.", ge=1)] = 10,
    loop_num: Annotated[int, Param("The number of passes over the walks.", ge=1)] = 1,
    learning_rate: Annotated[float, Param("The size of the first updates.", gt=0, lt=1)] = 0.025,
    min_learning_rate: Annotated[float | None, Param("That of the last; unset, 0.0001 at most.", gt=0, lt=1)] = None,
    neg_num: Annotated[int, Param("The random nodes that are pushed away for each pair.", ge=0, le=1000)] = 5,
    sub_sample_alpha: Annotated[float, Param("Thin out nodes that fill more than this share; off at ≤ 0.")] = 0.001,
    min_frequency: Annotated[int, Param("Leave out nodes that occur fewer times in the walks.")] = 0,
    resolution: Annotated[int, Param("Has no effect: negatives are drawn exactly.", ge=1)] = 1,
    seed: Seed = 0,
) -> Output:
    """A vector for each node, learnt so that nodes that meet on random walks get similar ones.

    The walks are those of `random_walk_node2vec`, read as sentences by word2vec's skip-gram model. Parallel edges each
    count, and a self-loop counts once. Every node has a row; it is null for one that was never paired with another in
    a walk, such as an isolated node.
    """
    last_rate = min_learning_rate or min(0.0001, learning_rate / 2)
    if last_rate >= learning_rate:
        raise ArgumentError(f'"min_learning_rate" must be below "learning_rate", which is {learning_rate:g}.')
    require_room(graph.node_count, dimension)
    walker = Walker.of(graph, direction, ids, walk_num, walk_length, seed, p, q)
    counts = _occurrences(walker, graph.node_count)
    counts[counts < min_frequency] = 0
    if not counts.any():
        return embedding_output(np.zeros((graph.node_count, dimension)), counts > 0)
    random, job = generator(seed), current_job()
    model = SkipGram.of(counts, dimension, min(window_size, walk_length), neg_num, random)
    kept_shares = _kept_shares(counts, sub_sample_alpha)
    batch_words, total = min(max(_BATCH_STEPS // model.steps_per_word, 2), _BATCH_WORDS), walker.count * loop_num
    work, done = float(counts.sum()) * model.steps_per_word * loop_num, 0
    for numbers in _shuffled(walker, loop_num, min(batch_words // walk_length, total // _FEWEST_BATCHES), random):
        job.report(done, total)
        rate = learning_rate + (last_rate - learning_rate) * done / total
        done += len(numbers)
        with replace(job, on_progress=None):  # the batches are the progress, not their parts
            words, sentences = _text(walker, numbers, kept_shares, random)
            for first in range(0, len(words), batch_words):
                job.check()
                part = slice(first, first + batch_words)
                model.learn(words[part], sentences[part], rate, random.integers(2**64, dtype=np.uint64), work)
    if not np.abs(model.vectors).max() < _LARGEST_SANE:
        raise DataError(f'The training diverged with "learning_rate" at {learning_rate:g}. Lower it.')
    return embedding_output(model.vectors.astype(np.float64), model.trained)


def _occurrences(walker: Walker, node_count: int) -> Ints:
    counts = np.zeros(node_count, np.int64)
    for walks, _ in map_ranges(lambda start, stop: walker.walk(np.arange(start, stop)), walker.bounds):
        np.add.at(counts, walks[walks != MISSING], 1)
    return counts


def _kept_shares(counts: Ints, alpha: float) -> Floats:
    """Return the chance that an occurrence of each node is used, by word2vec's rule."""
    if alpha <= 0:
        return np.minimum(counts, 1.0)
    rarity = divide(min(alpha, 1.0) * float(counts.sum()), counts.astype(np.float64))
    return np.sqrt(rarity) + rarity


def _shuffled(walker: Walker, passes: int, batch_size: int, random: np.random.Generator) -> Iterator[Ints]:
    """Yield batches of walk numbers. Each start has one walk, in random order, before any has its next."""
    size = max(batch_size, 1)
    for _ in range(passes):
        order = random.permutation(len(walker.starts))
        for first in range(0, walker.count, size):
            repeats, places = np.divmod(np.arange(first, min(first + size, walker.count)), len(order))
            yield order[places] * walker.walk_num + repeats


def _text(walker: Walker, numbers: Ints, kept_shares: Floats, random: np.random.Generator) -> tuple[Indices, Ints]:
    """Return the nodes of some walks that survive thinning, end to end, and the walk that each is from."""
    walks, lengths = walker.walk(numbers)
    words = walks[walks != MISSING]
    kept = random.random(len(words)) < kept_shares[words]
    return words[kept], np.repeat(numbers, lengths)[kept]
