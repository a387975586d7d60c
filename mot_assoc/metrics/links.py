"""Links: the pairs of a true id and a result id that ever meet. Identity and HOTA sum over them."""

from typing import NamedTuple

import numpy as np

from mot_assoc.arrays import Ints
from mot_assoc.assignment.problem import group_by
from mot_assoc.compiling.kernel import in_place_kernel
from mot_assoc.metrics.comparison import Comparison, Pairs


class Links(NamedTuple):
    """True id `i` meets the `result_ids[starts[i]:starts[i + 1]]`. Pair `p` belongs to link `of_pair[p]`."""

    starts: Ints
    result_ids: Ints
    of_pair: Ints

    def truth_ids(self) -> Ints:
        return np.repeat(np.arange(len(self.starts) - 1), np.diff(self.starts))


def find_links(comparison: Comparison) -> Links:
    truth, results, pairs = comparison.truth, comparison.results, comparison.pairs
    id_starts, rows = group_by(truth.ids, len(truth.id_lengths))
    links = Links(np.zeros_like(id_starts), np.empty_like(pairs.cols), np.empty_like(pairs.cols))
    _fill_links(pairs, id_starts, rows, results.ids, np.full(len(results.id_lengths), -1), links)
    return links._replace(result_ids=links.result_ids[: links.starts[-1]])


@in_place_kernel
def _fill_links(
    pairs: Pairs, id_starts: Ints, rows: Ints, result_ids: Ints, latest: Ints, links: Links
) -> None:
    """Take one true id at a time; `latest` holds each result id's newest link."""
    count = 0
    for truth_id in range(len(id_starts) - 1):
        for place in range(id_starts[truth_id], id_starts[truth_id + 1]):
            for pair in range(pairs.starts[rows[place]], pairs.starts[rows[place] + 1]):
                result_id = result_ids[pairs.cols[pair]]
                if latest[result_id] < links.starts[truth_id]:
                    latest[result_id], links.result_ids[count] = count, result_id
                    count += 1
                links.of_pair[pair] = latest[result_id]
        links.starts[truth_id + 1] = count
