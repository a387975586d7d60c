"""A track's class, by a running vote that keeps the leader and one rival."""

import numpy as np

from mot_assoc.arrays import Record
from mot_assoc.compiling.kernel import in_place_kernel

NO_CLASS = -1
VOTE = np.dtype([(name, "i8") for name in ("label", "votes", "rival", "rival_votes")])


@in_place_kernel
def start_vote(vote: Record) -> None:
    vote.label = vote.rival = NO_CLASS
    vote.votes = vote.rival_votes = 0


@in_place_kernel
def cast_vote(vote: Record, label: int) -> None:
    if label == NO_CLASS:
        return
    if label == vote.label:
        vote.votes += 1
    elif label == vote.rival or vote.rival_votes == 0:
        vote.rival, vote.rival_votes = label, vote.rival_votes + 1
    else:  # a third label cancels one vote of each (Misra and Gries)
        vote.votes, vote.rival_votes = vote.votes - 1, vote.rival_votes - 1
    if vote.rival_votes > vote.votes:
        vote.label, vote.votes, vote.rival, vote.rival_votes = (
            vote.rival,
            vote.rival_votes,
            vote.label,
            vote.votes,
        )
