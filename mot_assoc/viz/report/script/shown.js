// The state in terms of the data: which trackers, scene and runs it means. Unknown names fall back to the first.

import { loadRun } from "runs";
import { state } from "state";
import { data } from "unpack";

export const shown = { scene: null, run: null, other: null };

export const scoresOf = (tracker, label, sequence) =>
  (tracker.index ??= new Map(tracker.scores.map((each) => [JSON.stringify([each.class, each.sequence]), each.fields])))
    .get(JSON.stringify([label, sequence]));

export function resolveNames() {
  const placeOf = (name) => data.trackers.findIndex((each) => each.name === name);
  const own = Math.max(placeOf(state.tracker), 0), asked = placeOf(state.versus);
  const rival = asked >= 0 && asked !== own ? asked : own === 0 ? 1 : 0;
  const label = data.classes.includes(state.class) ? state.class : "";
  const sequence = data.sequences.includes(state.sequence) ? state.sequence : data.sequences[0];
  const [tracker, versus] = [data.trackers[own], data.trackers[rival]];
  // Each class is matched by itself, so for "all classes" the player takes the first that has objects.
  const scenes = data.scenes.filter((each) => each.sequence === sequence && (!label || each.class === label));
  const scene = scenes.find((each) => scoresOf(tracker, each.class, sequence)?.GT_Dets) ?? scenes[0];
  return { own, rival, tracker, versus, label, sequence, scene };
}

/** Returns false if the user has moved on meanwhile. */
export async function load(names) {
  const [run, other] = await Promise.all([names.own, names.rival].map((place) => loadRun(names.scene, place)));
  const now = resolveNames();
  if (now.scene !== names.scene || now.own !== names.own || now.rival !== names.rival) return false;
  Object.assign(shown, names, { run, other });
  return true;
}

export const tickIn = (run) => run.clock.tickAt(state.frame);
export const NOTHING_CHOSEN = { object: "", track: "", error: -1, follow: false };
export const WHOLE_SCENE = { zoom: 1, x: NaN, y: NaN };

/** Another tracker, with the same frame, view and object. */
export function withTracker(name, { tracker, versus }) {
  if (name === tracker.name) return {};
  return { tracker: name, versus: name === versus?.name ? tracker.name : (versus?.name ?? ""), track: "", error: -1 };
}
