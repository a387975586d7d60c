// A lane for each object and each false track. Only those in sight are drawn, so all keep their height and label.

import { CHOSEN, FALSE, INK, MISSED, colourOf } from "colours";
import { $, counted, penFor } from "dom";
import { chooseSwitch } from "errors";
import { shown, tickIn } from "shown";
import { go, state } from "state";

const HEIGHT = 16, LABEL_WIDTH = 96, MOST_IN_SIGHT = 288;
let lanes = [];

/** In order of arrival. The lanes of objects are then the same for every tracker. */
function lanesOf(side, key, isWanted) {
  const ids = [...side.labels.keys()].filter((id) => side.partner.subarray(side.pathStarts[id], side.pathStarts[id + 1]).some(isWanted));
  const arrival = (id) => side.tick[side.pathStarts[id]];
  return ids.sort((a, b) => arrival(a) - arrival(b)).map((id) => ({ key, label: side.labels[id] }));
}

export function layOutLanes() {
  const { run } = shown, objects = run ? lanesOf(run.truth, "object", () => true) : [];
  lanes = [...objects, ...(run ? lanesOf(run.results, "track", (partner) => partner < 0) : [])];
  $("all-lanes").style.height = `${HEIGHT * lanes.length}px`;
  $("timeline").style.height = `${Math.min(HEIGHT * lanes.length, MOST_IN_SIGHT)}px`;
  const scrolls = HEIGHT * lanes.length > MOST_IN_SIGHT ? " Scroll for more." : "";
  $("lane-count").textContent = `${counted(objects.length, "object")} and ${counted(lanes.length - objects.length, "track")} with false rows.${scrolls}` +
    " Colours: the track that holds it. Orange: missed. Red: false. Black: a switch. With both trackers, the other one is the lower half of each lane.";
}

const chosenLane = () => lanes.findIndex(({ key, label }) => state[key] === label);

export function scrollToChosen() {
  const top = HEIGHT * chosenLane(), box = $("lanes");
  if (top >= 0 && (top < box.scrollTop || top + HEIGHT > box.scrollTop + box.clientHeight)) box.scrollTop = top - box.clientHeight / 2;
}

const xOf = (tick) => LABEL_WIDTH + (tick * ($("timeline").clientWidth - LABEL_WIDTH)) / shown.run.clock.count;

/** The side and rows of a lane in a run. */
function pathOf(run, { key, label }) {
  const side = key === "object" ? run.truth : run.results, id = side.idOf.get(label);
  return { side, first: side.pathStarts[id] ?? 0, end: side.pathStarts[id + 1] ?? 0 };
}

function drawLane(pen, run, lane, top, height, step) {
  const { side, first, end } = pathOf(run, lane), isTruth = side === run.truth, marks = [];
  const left = (tick) => LABEL_WIDTH + step * (run === shown.run ? tick : shown.run.clock.tickAt(run.clock.values[tick]));
  for (let row = first, last; row < end; row = last + 1) {
    const partner = side.partner[row];
    for (last = row; last + 1 < end && side.partner[last + 1] === partner && side.tick[last + 1] === side.tick[last] + 1; ) last++;
    const x = left(side.tick[row]), inset = isTruth && partner < 0 ? height / 3 : 0;
    pen.fillStyle = partner < 0 ? (isTruth ? MISSED : FALSE) : isTruth ? colourOf(partner) : "#d5dae1";
    pen.fillRect(x, top + inset, Math.max(left(side.tick[last]) + step - x, 1), height - 2 * inset);
    if (isTruth && run.switches.has(row)) marks.push(x);
  }
  pen.fillStyle = "#000";
  for (const x of marks) pen.fillRect(x - 1, top - 1, 3, height + 2);
}

export function drawTimeline() {
  const { pen, width, height } = penFor($("timeline")), scrolled = $("lanes").scrollTop, { run, other } = shown;
  if (!lanes.length) return;
  const step = xOf(1) - xOf(0);
  for (let place = Math.floor(scrolled / HEIGHT); place < lanes.length && place * HEIGHT < scrolled + height; place++) {
    const lane = lanes[place], top = place * HEIGHT - scrolled, isChosen = state[lane.key] === lane.label;
    if (isChosen) Object.assign(pen, { fillStyle: CHOSEN }).fillRect(0, top, width, HEIGHT);
    Object.assign(pen, { fillStyle: lane.key === "object" ? INK : FALSE, font: `${isChosen ? "bold " : ""}11px system-ui, sans-serif` });
    pen.fillText(`${lane.key} ${lane.label}`, 2, top + 12, LABEL_WIDTH - 8);
    const runs = state.both && other && lane.key === "object" ? [run, other] : [run];
    runs.forEach((each, half) => drawLane(pen, each, lane, top + 2 + 7 * half, runs.length > 1 ? 5 : 12, step));
  }
  Object.assign(pen, { fillStyle: INK }).fillRect(xOf(tickIn(run) + 0.5), 0, 1, height);
}

function chooseLane(lane, tick) {
  const { side, first, end } = pathOf(shown.run, lane);
  tick ??= Math.min(Math.max(tickIn(shown.run), side.tick[first]), side.tick[end - 1]);
  go({ object: "", track: "", error: -1, [lane.key]: lane.label, frame: shown.run.clock.values[tick] });
}

$("lanes").onscroll = drawTimeline;
$("timeline").onclick = ({ offsetX, offsetY }) => {
  const lane = lanes[Math.floor((offsetY + $("lanes").scrollTop) / HEIGHT)], { run } = shown;
  if (!lane) return;
  const { first, end } = pathOf(run, lane), isNear = (row) => row >= first && row < end && Math.abs(xOf(run.truth.tick[row]) - offsetX) < 5;
  const near = lane.key === "object" ? [...run.switches].find(isNear) : undefined;
  if (near !== undefined) return chooseSwitch(near);
  chooseLane(lane, offsetX < LABEL_WIDTH ? undefined : Math.min(Math.floor((offsetX - LABEL_WIDTH) / (xOf(1) - xOf(0))), run.clock.count - 1));
};
$("lanes").onkeydown = (event) => {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (!step) return;
  event.preventDefault();
  if (lanes[chosenLane() + step]) chooseLane(lanes[chosenLane() + step]);
};
