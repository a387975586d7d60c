// One tracker on one scene: the true paths and its own, by id and by tick.

import { Clock, lastAtMost } from "clock";
import { withColumns } from "unpack";

const MISSING = -(2 ** 30), KEPT = 6;

/** Where each key starts, once rows are sorted by these keys. */
function startsOf(keys, count) {
  const starts = new Int32Array(count + 1);
  for (const key of keys) starts[key + 1]++;
  for (let key = 0; key < count; key++) starts[key + 1] += starts[key];
  return starts;
}

/** Rows lie path after path. `partner` is the id on the other side that a row is matched to, or -1. */
class Paths {
  constructor(columns, scene, nTicks) {
    Object.assign(this, columns);
    this.idOf = new Map(this.labels.map((label, id) => [label, id]));
    this.pathStarts = startsOf(this.id, this.labels.length);
    this.tickStarts = startsOf(this.tick, nTicks);
    this.byTick = new Int32Array(this.id.length);
    const next = this.tickStarts.slice();
    this.tick.forEach((tick, row) => (this.byTick[next[tick]++] = row));
    this.pointStarts = new Int32Array(this.id.length + 1);
    this.size.forEach((size, row) => (this.pointStarts[row + 1] = this.pointStarts[row] + 2 * size));
    [this.origin, this.unit] = [scene.home, scene.unit];
  }

  at(tick) {
    return this.byTick.subarray(this.tickStarts[tick], this.tickStarts[tick + 1]);
  }

  /** The path's last row up to that tick, or its first; -1 if it has none. */
  rowNear(id, tick) {
    const [first, end] = [this.pathStarts[id], this.pathStarts[id + 1]];
    return first < end ? lastAtMost(this.tick, tick, first, end - 1) : -1;
  }

  /** Calls `visit(x, y)` for each point of a row, with NaN for a missing one. */
  eachPoint(row, visit) {
    for (let at = this.pointStarts[row]; at < this.pointStarts[row + 1]; at += 2) {
      if (this.xy[at] === MISSING) visit(NaN, NaN);
      else visit(this.origin[0] + this.unit * this.xy[at], this.origin[1] + this.unit * this.xy[at + 1]);
    }
  }

  bounds(row) {
    let left = Infinity, top = Infinity, right = -Infinity, bottom = -Infinity;
    this.eachPoint(row, (x, y) => {
      if (x === x) [left, top, right, bottom] = [Math.min(left, x), Math.min(top, y), Math.max(right, x), Math.max(bottom, y)];
    });
    return [left, top, right, bottom];
  }

  centre(row) {
    const [left, top, right, bottom] = this.bounds(row);
    return [(left + right) / 2, (top + bottom) / 2];
  }

  partnersOf(id) {
    const partners = new Set(this.partner.subarray(this.pathStarts[id], this.pathStarts[id + 1]));
    partners.delete(-1);
    return partners;
  }
}

export const SWITCH = 0, MISS = 1, FALSE_TRACK = 2, FRAGMENTATION = 3;
const recent = new Map();

async function unpacked(scene, packed) {
  const clock = new Clock(packed.clock), names = ["id", "tick", "partner", "size", "xy"];
  const sides = await Promise.all([packed.truth, packed.results].map((side) => withColumns(side, names)));
  const [truth, results] = sides.map((side) => new Paths(side, scene, clock.count));
  const errors = await withColumns(packed.errors, Object.keys(packed.errors));
  const kindStarts = startsOf(errors.kind, 4), switches = new Set(errors.row.subarray(0, kindStarts[1]));
  return { clock, truth, results, errors, kindStarts, switches, crops: packed.crops };
}

/** A promise of the run, or of null if that tracker was not scored on the scene. */
export function loadRun(scene, tracker) {
  const packed = scene.runs[tracker];
  if (!packed) return null;
  if (!recent.has(packed)) recent.set(packed, unpacked(scene, packed));
  const run = recent.get(packed);
  if (recent.size > KEPT) recent.delete(recent.keys().next().value);
  return run;
}

/** The ids that stand out in a run: the chosen object and its tracks, or the chosen track and its objects. */
export function chosenIn(run, { object, track }, isOwn) {
  const id = run.truth.idOf.get(object), own = isOwn ? run.results.idOf.get(track) : undefined;
  if (id !== undefined) return { side: run.truth, id, objects: new Set([id]), tracks: run.truth.partnersOf(id) };
  if (own !== undefined) return { side: run.results, id: own, objects: run.results.partnersOf(own), tracks: new Set([own]) };
  return null;
}
