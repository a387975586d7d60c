// The list of errors, the longest first, and what is known of the chosen one.

import { $, counted, element, refill } from "dom";
import { FALSE_TRACK, FRAGMENTATION, MISS, SWITCH, chosenIn } from "runs";
import { shown } from "shown";
import { adjust, go, state } from "state";
import { viewOn } from "view";

const AT_ONCE = 200;
const KINDS = [
  ["Switches", "By how long the new track then holds the object."],
  ["Misses", "Runs in which an object has no track."],
  ["False tracks", "Runs in which a track has no object."],
  ["Fragmentations", "An object is found again. By the length of the gap."],
];
let listed = AT_ONCE;

const kindShown = () => (KINDS[state.kind] ? state.kind : SWITCH);

function errorAt(run, place) {
  const [kind, row, length, lastHeld] = ["kind", "row", "length", "last_held"].map((name) => run.errors[name][place]);
  const side = kind === FALSE_TRACK ? run.results : run.truth;
  return { place, kind, row, length, lastHeld, side, label: side.labels[side.id[row]] };
}

function headline({ clock, truth, results }, { kind, row, length, lastHeld, side, label }) {
  const when = `${clock.kind === "frame" ? "Frame" : "At"} ${clock.text(side.tick[row])}`, span = counted(length, clock.step);
  const holder = (at) => results.labels[truth.partner[at]];
  if (kind === SWITCH) return `${when}: object ${label}, track ${holder(lastHeld)} → ${holder(row)}, for ${span}`;
  if (kind === MISS) return `${when}: object ${label} is missed for ${span}`;
  if (kind === FALSE_TRACK) return `${when}: track ${label} is false for ${span}`;
  return `${when}: object ${label} is found again` + (length ? ` after ${span}` : ", back in the truth");
}

/** What the other tracker does with the same object meanwhile. */
function verdict({ kind, row, length, lastHeld, label }) {
  const { run, other, versus } = shown, id = other?.truth.idOf.get(label);
  if (kind === FALSE_TRACK || id === undefined) return "";
  const theirs = (own) => other.truth.rowNear(id, other.clock.tickAt(run.clock.values[run.truth.tick[own]]));
  const [first, last] = (kind === MISS ? [row, row + length - 1] : [lastHeld + 1, row]).map(theirs);
  if (first < 0) return "";
  const holders = other.truth.partner.subarray(first, last + 1), held = holders.filter((each) => each >= 0).length;
  if (kind === SWITCH) {
    const switches = holders.some((_, at) => other.switches.has(first + at));
    const keeps = holders.at(-1) >= 0 && holders.at(-1) === other.truth.partner[theirs(lastHeld)];
    return `${versus.name} ${switches ? "switches too" : keeps ? "keeps its track" : "does not hold it at both ends"}.`;
  }
  const ending = +(kind === FRAGMENTATION);
  if (holders.length === ending) return "";
  return `${versus.name} holds it in ${held - (ending && holders.at(-1) >= 0)} of these ${holders.length - ending}.`;
}

function jump(side, row, more = {}) {
  go({ ...more, frame: shown.run.clock.values[side.tick[row]], ...viewOn(side, row) });
}

function choose({ place, kind, side, row, label }) {
  jump(side, row, { kind, error: place, object: kind === FALSE_TRACK ? "" : label, track: kind === FALSE_TRACK ? label : "" });
}

const chosenError = () => (shown.run?.errors.kind[state.error] === undefined ? null : errorAt(shown.run, state.error));

/** Go on in the list. */
export function stepError(step) {
  if (!shown.run) return;
  const [first, end] = shown.run.kindStarts.subarray(kindShown());
  const place = state.error >= first && state.error < end ? state.error + step : first;
  if (place >= first && place < end) choose(errorAt(shown.run, place));
}

/** Choose the switch at this row of the truth. */
export const chooseSwitch = (row) => choose(errorAt(shown.run, shown.run.errors.row.indexOf(row)));

export const lastHeldRow = () => chosenError()?.lastHeld ?? -1;

function entry(error, chosen) {
  const { run } = shown, crop = run.crops[error.place];
  const isRelated = chosen?.[error.kind === FALSE_TRACK ? "tracks" : "objects"].has(error.side.id[error.row]);
  const properties = { name: `error ${error.place}`, className: isRelated ? "related" : "", ariaCurrent: String(error.place === state.error) };
  const button = element("button", { ...properties, onclick: () => choose(error) }, headline(run, error), element("small", {}, verdict(error)));
  if (crop) button.append(element("img", { src: crop, height: 112, alt: error.lastHeld < 0 ? "The error" : "When it was last held, and the error" }));
  return button;
}

function showDetail(chosen) {
  const { run } = shown, error = chosenError(), parts = [];
  const link = (name, text, row) => element("button", { name, onclick: () => jump(error.side, row) }, text);
  if (error) parts.push(`${headline(run, error)}. ${verdict(error)} `);
  if (error?.lastHeld >= 0) {
    const [then, now] = [error.lastHeld, error.row].map((row) => run.truth.tick[row]), track = run.results.labels[run.truth.partner[error.lastHeld]];
    parts.push(`Track ${track} last held it ${counted(now - then, run.clock.step)} earlier. `);
    parts.push(link("held", `Go to ${run.clock.name} ${run.clock.text(then)}`, error.lastHeld), " ", link("error", "Back to the error", error.row));
  }
  if (!error && chosen) {
    const isObject = chosen.side === run.truth, others = [...chosen[isObject ? "tracks" : "objects"]];
    const names = others.map((id) => (isObject ? run.results : run.truth).labels[id]).join(", ");
    parts.push(`${isObject ? "Object" : "Track"} ${chosen.side.labels[chosen.id]} has ${counted(others.length, isObject ? "track" : "object")}${names && ": "}${names}.`);
  }
  refill($("detail"), ...parts);
}

export function showErrors(isNewList) {
  const { run } = shown, starts = run?.kindStarts ?? [0, 0, 0, 0, 0], chosen = run && chosenIn(run, state, true), list = $("errors");
  refill($("kinds"), ...KINDS.map(([name], kind) =>
    element("button", { name, ariaPressed: String(kind === kindShown()), onclick: () => adjust({ kind }) }, `${name} ${(starts[kind + 1] - starts[kind]).toLocaleString("en")}`)));
  const first = starts[kindShown()], count = starts[kindShown() + 1] - first, place = state.error - first;
  $("kind-note").textContent = count ? KINDS[kindShown()][1] : "None.";
  listed = Math.min(Math.max(isNewList ? AT_ONCE : listed, place < count ? place + 1 : 0), count);
  const entries = Array.from({ length: listed }, (_, at) => entry(errorAt(run, first + at), chosen));
  const more = element("button", { name: "more", onclick: () => ((listed += AT_ONCE), showErrors(false)) }, `${(count - listed).toLocaleString("en")} more…`);
  const scrolled = isNewList ? 0 : list.scrollTop, current = entries[place];
  refill(list, ...entries, ...(listed < count ? [more] : []));
  list.scrollTop = current ? Math.min(Math.max(scrolled, current.offsetTop + current.offsetHeight - list.clientHeight), current.offsetTop) : scrolled;
  showDetail(chosen);
}
