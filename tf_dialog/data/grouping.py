"""Groups the dialogues that belong on one side of a split: copies, near-copies, and pairs cut from one thread."""

from collections.abc import Iterable

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from tf_dialog.data.dialogue import Dialogue
from tf_dialog.data.sketch import Hashes, sketches


def group(dialogues: Iterable[Dialogue]) -> np.ndarray:
    """`[dialogues]`: each one's group. The groups are numbered in an order that is random, but fixed by content."""
    parts = [(len(s.whole), s.whole, s.first, s.last, s.pairs, _least(s.runs)) for s in sketches(dialogues)]
    sizes, *ends, pairs, runs = zip(*parts, strict=True)
    whole, first, last = map(np.concatenate, ends)
    count, everyone = len(whole), np.arange(len(whole))
    # What many dialogues say ("thanks", "you're welcome") is no sign that they are related.
    most = int(np.clip(count // 10, 3, 20))
    joints = np.concatenate([first, last])
    chained = np.isin(joints, np.intersect1d(first, last))
    follows = np.flatnonzero(last[:-1] == first[1:])
    links = [
        _sharing(Hashes(whole, everyone), count),
        _sharing(Hashes.join(pairs, sizes), most),
        _sharing(Hashes.join(runs, sizes), most),
        _sharing(Hashes(joints[chained], np.tile(everyone, 2)[chained]), most),
        np.stack([follows, follows + 1]),
    ]
    edges = np.concatenate(links, axis=1)
    graph = sparse.coo_array((np.ones(edges.shape[1], bool), tuple(edges)), (count, count))
    groups, labels = csgraph.connected_components(graph, directed=False)
    keys = np.zeros(groups, np.uint64)
    np.add.at(keys, labels, whole)
    return np.unique(keys, return_inverse=True)[1][labels]


def _least(runs: Hashes) -> Hashes:
    """Each dialogue's least hash: the more runs two dialogues share, the likelier it is the same."""
    owners, starts = np.unique(runs.owners, return_index=True)
    return Hashes(np.minimum.reduceat(runs.values, starts), owners)


def _sharing(hashes: Hashes, most: int) -> np.ndarray:
    """`[2, links]` between the dialogues that share a hash, unless it occurs over `most` times."""
    _, firsts, which, counts = np.unique(hashes.values, return_index=True, return_inverse=True, return_counts=True)
    linked = ((counts > 1) & (counts <= most))[which]
    return np.stack([hashes.owners[firsts[which[linked]]], hashes.owners[linked]])
