"""One scan, in time order. docs/algorithm.md explains each stage."""

from collections.abc import Callable
from typing import Any

from mot_assoc.compiling.kernel import kernel, with_fixed_types
from mot_assoc.fusion import association, births, costs, expectation, measuring, prediction
from mot_assoc.fusion.association import associate, competition
from mot_assoc.fusion.births import branch, place_births, relinearise, update_born
from mot_assoc.fusion.class_change import follow_classes
from mot_assoc.fusion.costs import background, cost_terms
from mot_assoc.fusion.crossing import with_rays
from mot_assoc.fusion.expectation import with_velocity
from mot_assoc.fusion.gating import gate
from mot_assoc.fusion.learning import follow_sensor, learn
from mot_assoc.fusion.lifetimes import confirm_candidates, end_tracks, record_hits
from mot_assoc.fusion.prediction import predict_detections
from mot_assoc.fusion.records import RigArrays, Scan, State
from mot_assoc.fusion.table import joined_tracks
from mot_assoc.fusion.updating import update_tracks, updater_for

type Part = Callable[..., Any]
type Step = Callable[[RigArrays, State, Scan], State]


def make_step(predict: Part, expect: Part, cost: Part, solve: Part, locate: Part, start: Part) -> Step:
    """The step, over the parts that users can replace. See `own_parts.py` for those."""

    def step(rig: RigArrays, state: State, scan: Scan) -> State:
        # 1. Predict
        scan = with_velocity(rig, state.learned.statistics, scan)
        learned = follow_sensor(rig, state.learned, state.tracks.records, scan)
        tracks = predict(rig, state, learned, scan.time)
        expected = expect(rig, tracks, scan)
        predict_detections(tracks, expected.in_view, learned.statistics, scan)

        # 2. Gate
        pairs = gate(rig, tracks, expected, scan)

        # 3. Cost
        located = locate(rig.sensors, scan.sensor, scan.measurements)
        other = background(rig, learned, tracks, scan, located)
        pair_costs = cost(pairs, cost_terms(rig, tracks, expected, scan, pairs, other))

        # 4. Solve
        contest = competition(tracks.records, pairs, pair_costs, len(scan.scores))
        found = associate(rig, pairs, contest, solve(rig, contest))

        # 5. Update
        updater = updater_for(rig, expected, scan)
        update_tracks(rig, tracks, updater, pairs, found)

        # 6. Start candidates
        branches, parents = branch(learned.statistics, tracks, updater, pairs, found, other)
        if len(parents):
            relinearise(branches, tracks, parents, updater_for(rig, expect(rig, branches, scan), scan))
        learned = with_rays(rig, learned, scan, located)
        existence, places = place_births(rig, learned, tracks, scan, located, found, other)
        born = start(rig, learned, tracks, scan, existence, places)
        update_born(born, updater_for(rig, expect(rig, born, scan), scan))
        tracks = joined_tracks(tracks, joined_tracks(branches, born))

        # 7. Confirm and end tracks
        record_hits(rig, learned.statistics, tracks, scan, found.taken, other.score_odds)
        follow_classes(rig, learned.kinds, tracks)
        last_id = confirm_candidates(rig, tracks.records, found.taken, state.last_id)
        end_tracks(rig, tracks.records, learned.statistics, scan)

        # 8. Learn
        return State(
            scan.time, tracks, learn(rig, learned, tracks, scan, located, found), found.taken, last_id
        )

    return step


_built_in = make_step(
    prediction.predict,
    expectation.expect,
    costs.total_costs,
    association.best_matching,
    measuring.locate,
    births.start_candidates,
)
compiled_step = with_fixed_types(kernel(_built_in))
