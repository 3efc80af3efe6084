"""Random numbers for kernels. Each is a hash of a key (SplitMix64), so none depends on threads or on call order."""

from __future__ import annotations

from typing import Any

import numpy as np

from uql_engine.runtime.kernel import inline_kernel

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_FIRST_MIX = np.uint64(0xBF58476D1CE4E5B9)
_SECOND_MIX = np.uint64(0x94D049BB133111EB)


def seed_key(seed: int) -> np.uint64:
    """Turn a user's seed into the key from which a kernel's draws derive."""
    return np.random.SeedSequence(seed % 2**64).generate_state(1, np.uint64)[0]


def generator(seed: int) -> np.random.Generator:
    """A NumPy generator, for draws outside kernels. Unlike NumPy, it takes negative seeds."""
    return np.random.default_rng(seed % 2**64)


@inline_kernel
def random_bits(key: Any, index: Any) -> np.uint64:
    """Return draw number `index` (0 or more) of a key's sequence. It can serve as the key of another sequence."""
    bits = np.uint64(key) + (np.uint64(index) + np.uint64(1)) * _GOLDEN
    bits = (bits ^ (bits >> np.uint64(30))) * _FIRST_MIX
    bits = (bits ^ (bits >> np.uint64(27))) * _SECOND_MIX
    return bits ^ (bits >> np.uint64(31))


@inline_kernel
def random_share(key: Any, index: Any) -> float:
    """Draw from [0, 1)."""
    return float(np.int64(random_bits(key, index) >> np.uint64(11))) / 9007199254740992.0


@inline_kernel
def random_below(key: Any, index: Any, count: Any) -> np.int64:
    """Draw from 0 to `count` - 1, for a count below 2^32."""
    return np.int64(((random_bits(key, index) >> np.uint64(32)) * np.uint64(count)) >> np.uint64(32))
