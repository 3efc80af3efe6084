"""Places a scene's points: lines pull like springs, all points push each other away, and gravity holds the pieces.

The start is classical scaling of the distances from a few pivots (Brandes and Pich, 2006), which leaves trees and
grids untangled. A round costs O(n²), which a scene's size bounds.
"""

from __future__ import annotations

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from uql_engine.arrays import Array, Floats
from uql_engine.pictures.scene import Scene
from uql_engine.runtime import current_job, kernel, map_ranges, split_evenly

_PIVOTS = 24
_PAIRS_IN_ALL = 1.5e9  # large scenes get fewer rounds
_FEWEST_ROUNDS, _MOST_ROUNDS = 100, 300
_POINTS_PER_RANGE = 512
_GRAVITY = np.array([[0.2], [0.3], [0.6]])  # screens are wide, and in a deep picture the dots hide each other
_MOMENTUM = 0.7
_PULL_WITHIN_GROUPS, _PULL_BETWEEN_GROUPS = 0.75, 0.1


def layout(scene: Scene, dimensions: int, seed: int) -> Floats:
    """Return a row of coordinates for each dimension, within -1 and 1 and the widest first."""
    count = len(scene.names)
    if count < 2:
        return np.zeros((dimensions, count))
    springs = _springs(scene) * (2 if dimensions == 3 else 1)  # in space, the same springs give a looser picture
    stiffness = springs.sum(axis=1)
    masses = np.sqrt(stiffness + 0.5) * (1 + 6 * scene.shares())  # a large dot needs room
    masses /= masses.mean()
    gravity = _GRAVITY[:dimensions] * masses
    radius = (count / gravity.mean()) ** (1 / dimensions)  # where gravity and the push of all the points balance
    places = _start(springs, dimensions, np.random.default_rng(seed)) * radius / 2
    speeds = np.zeros_like(places)
    rounds = int(np.clip(_PAIRS_IN_ALL / count**2, _FEWEST_ROUNDS, _MOST_ROUNDS))
    for done, stride in enumerate(np.geomspace(radius / 8, radius / 500, rounds)):
        current_job().report(done, rounds, "laying out the picture")
        forces = (springs @ places.T).T - places * (stiffness + gravity)
        forces += masses * _pushes(places, masses, rounds)
        speeds = _MOMENTUM * speeds + 0.5 * forces / (stiffness + 4 * gravity)
        speeds *= stride / np.maximum(np.linalg.norm(speeds, axis=0), stride)
        places += speeds
    return _upright(places)


def _springs(scene: Scene) -> sparse.csr_array:
    """A hub's lines are slack, or the dense parts would collapse. So are the lines between groups."""
    count, (starts, ends) = len(scene.names), scene.lines.astype(np.int32)
    pulls = np.sqrt(scene.strengths.astype(np.float64))
    totals = np.bincount(starts, pulls, count) + np.bincount(ends, pulls, count)
    pulls *= (count / 150) ** 0.25 / (1 + np.minimum(totals[starts], totals[ends])) ** 0.8
    if scene.group_name:
        pulls *= np.where(scene.groups[starts] == scene.groups[ends], _PULL_WITHIN_GROUPS, _PULL_BETWEEN_GROUPS)
    one_way = sparse.csr_array((pulls, (starts, ends)), shape=(count, count))
    return (one_way + one_way.T).tocsr()


def _start(springs: sparse.csr_array, dimensions: int, random: np.random.Generator) -> Floats:
    """Scale the largest connected piece, and scatter the other pieces around it."""
    piece_count, pieces = csgraph.connected_components(springs, directed=False)
    bearings = random.normal(size=(dimensions, piece_count))
    places = (bearings / np.linalg.norm(bearings, axis=0) * random.uniform(1, 2, piece_count))[:, pieces]
    main = np.flatnonzero(pieces == np.bincount(pieces).argmax())
    if len(main) > dimensions:
        pivots = random.choice(main, min(_PIVOTS, len(main)), replace=False)
        squares = csgraph.dijkstra(springs, indices=pivots, unweighted=True)[:, main] ** 2
        squares -= squares.mean(axis=0)
        places[:, main] = _upright(squares)[:dimensions]
    return places + random.normal(scale=0.02, size=places.shape)


def _upright(places: Floats) -> Floats:
    """Turn to the principal axes, centre, and scale."""
    centred = places - places.mean(axis=1, keepdims=True)
    turned = np.linalg.eigh(centred @ centred.T)[1].T[::-1] @ centred
    turned -= (turned.max(axis=1, keepdims=True) + turned.min(axis=1, keepdims=True)) / 2
    return turned / np.abs(turned).max()


def _pushes(places: Floats, masses: Floats, rounds: int) -> Array:
    dimensions, count = places.shape
    points = np.zeros((4, count), np.float32)
    points[:dimensions], points[3] = places, masses
    push = _push.sized(rounds * count**2)

    def on_range(start: int, stop: int) -> Array:
        sums = np.zeros((3, stop - start), np.float32)
        push(points, dimensions == 3, *(row[start:stop] for row in points[:3]), *sums)
        return sums[:dimensions]

    return np.hstack(list(map_ranges(on_range, split_evenly(count, _POINTS_PER_RANGE))))


@kernel
def _push(points: Array, in_space: bool, x: Array, y: Array, z: Array, on_x: Array, on_y: Array, on_z: Array) -> None:
    """Coulomb's law for the plane or for space. The inner loop sums into separate places, so it vectorises."""
    for other in range(points.shape[1]):
        other_x, other_y, other_z, mass = points[0, other], points[1, other], points[2, other], points[3, other]
        for point in range(len(x)):
            dx, dy, dz = x[point] - other_x, y[point] - other_y, z[point] - other_z
            square = dx * dx + dy * dy + dz * dz + np.float32(0.01)
            push = mass / (square * np.sqrt(square) if in_space else square)
            on_x[point] += push * dx
            on_y[point] += push * dy
            on_z[point] += push * dz
