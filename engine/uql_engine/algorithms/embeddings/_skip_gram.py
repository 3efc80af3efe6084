"""Skip-gram with negative sampling (Mikolov et al., 2013), on several threads and still repeatable.

The nodes are dealt into groups. In each stage, one thread pairs the contexts of one group with the centres of another
and draws its negatives from the latter, so no two threads touch the same vector (Zhu et al., 2019). A window's
contexts share their negatives (Ji et al., 2016), which keeps those in the cache.
"""

from __future__ import annotations

from typing import Self

import numpy as np
from msgspec import Struct

from uql_engine.algorithms._matrix import Matrix
from uql_engine.algorithms.embeddings._alias import Choices, choose
from uql_engine.arrays import Array, Floats, Indices, Ints, Mask
from uql_engine.runtime import inline_kernel, kernel, run_ranges
from uql_engine.runtime.random import random_below, random_bits

_MOST_GROUPS = 4
_FEWEST_PER_GROUP = 200  # with fewer, a group's negatives would not stand for the graph
_NOISE_POWER = 0.75
_FIXED_POINT = np.float32(2**16)
_LOGIT_BOUND, _LOGIT_STEP = 6 * 2**16, 2**9


class SkipGram(Struct, frozen=True):
    vectors: Array
    centre_vectors: Array
    trained: Mask
    groups: Array
    noise: Choices  # a row per group
    window: int
    negatives: int

    @classmethod
    def of(cls, counts: Ints, dimension: int, window: int, negatives: int, random: np.random.Generator) -> Self:
        """`counts` says how often each node occurs in the text; at least one does."""
        by_count = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)].astype(np.uint32)
        group_count = _MOST_GROUPS if len(by_count) >= _MOST_GROUPS * _FEWEST_PER_GROUP else 1
        groups = np.zeros(len(counts), np.uint8)
        groups[by_count] = np.arange(len(by_count)) % group_count
        members = by_count[np.argsort(groups[by_count], kind="stable")]
        offsets = groups[members].searchsorted(np.arange(group_count + 1)).astype(np.uint32)
        noise = Choices.of(Matrix(offsets, members, counts[members].astype(np.float64) ** _NOISE_POWER))
        vectors = (random.random((len(counts), dimension), np.float32) - np.float32(0.5)) / np.float32(dimension)
        return cls(vectors, np.zeros_like(vectors), np.zeros(len(counts), np.bool_), groups, noise, window, negatives)

    @property
    def steps_per_word(self) -> int:
        return (self.window + 1) * (self.negatives + 1) * self.vectors.shape[1]

    def learn(self, words: Indices, sentences: Ints, rate: float, key: np.uint64, work: float) -> None:
        """Train on a text, in which word i belongs to sentence `sentences[i]`."""
        group_count = len(self.noise.offsets) - 1
        logits = np.arange(-_LOGIT_BOUND, _LOGIT_BOUND + 1, _LOGIT_STEP) / _FIXED_POINT
        chances = 1 / (1 + np.exp(-logits))
        chances[[0, -1]] = 0, 1
        model = (self.vectors, self.centre_vectors, self.trained, *self.noise, chances, rate, self.window)

        def scratch() -> tuple[Indices, Indices, Array]:
            contexts, targets = np.empty(2 * self.window + 1, np.uint32), np.empty(self.negatives + 1, np.uint32)
            return contexts, targets, np.empty(self.vectors.shape[1], np.float32)

        text = (words, self.groups[words], sentences)
        for stage in range(group_count):
            run_ranges(_learn, range(group_count + 1), stage, key, *text, *model, scratch=scratch, work=work)


@inline_kernel
def _logit(first: Array, second: Array) -> int:
    """A dot product in fixed point. Unlike a sum of floats, one of integers may be reordered, and so vectorised."""
    total = np.int32(0)
    for place in range(len(first)):
        total = np.int32(total + np.int32(first[place] * second[place] * _FIXED_POINT))
    return int(total)


@inline_kernel
def _train_context(
    vector: Array, targets: Indices, centre_vectors: Array, chances: Floats, rate: float, shift: Array
) -> None:
    """Move a context's vector towards that of the first target, and away from those of the others."""
    for place in range(len(vector)):
        shift[place] = 0
    for rank in range(len(targets)):
        if rank and targets[rank] == targets[0]:
            continue
        target = centre_vectors[targets[rank]]
        logit = min(max(_logit(vector, target), -_LOGIT_BOUND), _LOGIT_BOUND)
        pull = np.float32(rate * ((rank == 0) - chances[(logit + _LOGIT_BOUND + _LOGIT_STEP // 2) // _LOGIT_STEP]))
        for place in range(len(vector)):
            shift[place] += pull * target[place]
            target[place] += pull * vector[place]
    for place in range(len(vector)):
        vector[place] += shift[place]


@kernel
def _learn(
    group: int,
    _: int,
    stage: int,
    key: np.uint64,
    words: Indices,
    word_groups: Array,
    sentences: Ints,
    vectors: Array,
    centre_vectors: Array,
    trained: Mask,
    noise_offsets: Indices,
    noise_nodes: Indices,
    noise_chances: Floats,
    noise_aliases: Indices,
    chances: Floats,
    rate: float,
    window: int,
    contexts: Indices,
    targets: Indices,
    shift: Array,
) -> None:
    context_group = (group + stage) % (len(noise_offsets) - 1)
    for centre in range(len(words)):
        if word_groups[centre] != group:
            continue
        draws = random_bits(key, centre)
        reach = 1 + int(random_below(draws, 0, window))  # so that near words count more
        count = 0
        for near in range(max(centre - reach, 0), min(centre + reach + 1, len(words))):
            contexts[count] = words[near]
            count += (word_groups[near] == context_group) & (sentences[near] == sentences[centre]) & (near != centre)
        if not count:
            continue
        targets[0] = words[centre]
        for rank in range(1, len(targets)):
            own_draws = random_bits(random_bits(draws, 1 + stage), rank)
            targets[rank] = choose(group, own_draws, noise_offsets, noise_nodes, noise_chances, noise_aliases)
        for context in contexts[:count]:
            trained[context] = True
            _train_context(vectors[context], targets, centre_vectors, chances, rate, shift)
