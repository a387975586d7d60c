// One frame of one tracker, drawn.

import { FAINT, FALSE, GRID, INK, MISSED, SWITCHED, TRUTH, colourOf } from "colours";
import { penFor } from "dom";
import { lastHeldRow } from "errors";
import { chosenIn } from "runs";
import { shown, tickIn } from "shown";
import { state } from "state";
import { projection } from "view";

const TRAIL_SECONDS = 2, TRAIL_POINTS = 20, MOST_LABELS = 80, DIMMED = 0.4, DASHES = [6, 4];

function drawGround(pen, to, width, height) {
  const [left, top, right, bottom] = shown.scene.home;
  if (!shown.scene.fromAbove) {
    pen.fillStyle = "#fff";
    pen.strokeStyle = GRID;
    for (const draw of ["fillRect", "strokeRect"]) pen[draw](to.x(left), to.y(top), to.x(right) - to.x(left), to.y(bottom) - to.y(top));
    return;
  }
  const power = 10 ** Math.floor(Math.log10(160 / to.scale)), step = power * [5, 2, 1].find((each) => each * power * to.scale <= 160.1);
  const [low, high] = [to.sceneAt(0, height), to.sceneAt(width, 0)], text = (value) => Number(value.toPrecision(12));
  for (const axis of [0, 1]) {
    for (let line = Math.ceil(low[axis] / step), count = 0; line * step < high[axis] && count < 100; line++, count++) {
      const [x, y] = axis ? [0, to.y(line * step)] : [to.x(line * step), 0];
      Object.assign(pen, { fillStyle: GRID }).fillRect(x, y, axis ? width : 1, axis ? 1 : height);
      Object.assign(pen, { fillStyle: TRUTH }).fillText(text(line * step), x + 3, axis ? y - 3 : height - 4);
    }
  }
  pen.fillStyle = INK;
  pen.fillRect(width - 12 - step * to.scale, 22, step * to.scale, 3);
  pen.fillText(`${text(step)} m`, width - 12 - step * to.scale, 17);
}

function trace(pen, to, side, row, radius) {
  pen.beginPath();
  if (side.kind === "box") {
    const [left, top, right, bottom] = side.bounds(row);
    return pen.rect(to.x(left), to.y(top), to.x(right) - to.x(left), to.y(bottom) - to.y(top));
  }
  let isDown = false;
  side.eachPoint(row, (x, y) => {
    if (Number.isNaN(x)) pen.closePath();
    else if (side.kind === "polygon") pen[isDown ? "lineTo" : "moveTo"](to.x(x), to.y(y));
    else pen.moveTo(to.x(x) + radius, to.y(y)), pen.arc(to.x(x), to.y(y), radius, 0, 2 * Math.PI);
    isDown = !Number.isNaN(x);
  });
  pen.closePath();
}

function drawTrail(pen, to, side, row, since) {
  const first = side.rowNear(side.id[row], since), stride = Math.ceil((row - first) / TRAIL_POINTS) || 1;
  pen.beginPath();
  for (let at = row; at >= first && side.tick[at] >= since; at -= stride) {
    const [x, y] = side.centre(at);
    pen.lineTo(to.x(x), to.y(y));
  }
  pen.stroke();
}

export function drawStage(canvas, run, name, isOwn) {
  const { pen, width, height } = penFor(canvas), to = projection(canvas);
  drawGround(pen, to, width, height);
  const tick = run ? tickIn(run) : 0, chosen = run && chosenIn(run, state, isOwn);
  const since = run?.clock.tickAt(run.clock.values[tick] - TRAIL_SECONDS * run.clock.rate);
  for (const side of run ? [run.truth, run.results] : []) {
    const isTruth = side === run.truth, marked = chosen?.[isTruth ? "objects" : "tracks"], radius = side.size[0] > 1 ? 2 + isTruth : 4 + 3 * isTruth;
    const inView = [...side.at(tick)].map((row) => ({ row, box: side.bounds(row) })).filter(({ box }) =>
      to.x(box[2]) > 0 && to.x(box[0]) < width && Math.max(to.y(box[1]), to.y(box[3])) > 0 && Math.min(to.y(box[1]), to.y(box[3])) < height);
    for (const { row, box } of inView) {
      const isMatched = side.partner[row] >= 0, isMarked = marked?.has(side.id[row]);
      const colour = isTruth ? (isMatched ? (isMarked ? INK : TRUTH) : MISSED) : isMatched ? colourOf(side.id[row]) : FALSE;
      Object.assign(pen, { globalAlpha: chosen && !isMarked ? DIMMED : 1, strokeStyle: colour, lineWidth: 1 + !!isMarked }).setLineDash([]);
      if (state.trails && (isMarked || (!isTruth && inView.length <= MOST_LABELS))) drawTrail(pen, to, side, row, since);
      trace(pen, to, side, row, radius);
      if (isTruth && run.switches.has(row)) Object.assign(pen, { fillStyle: SWITCHED }).fill("evenodd");
      Object.assign(pen, { lineWidth: (isTruth && isMatched ? 1 : 2) + !!isMarked, fillStyle: colour }).setLineDash(isMatched ? [] : DASHES);
      pen.stroke();
      if (isMarked || inView.length <= MOST_LABELS) {
        const edges = [to.y(box[1]), to.y(box[3])], gap = side.kind === "dots" ? radius : 0, label = side.labels[side.id[row]];
        const y = isTruth ? Math.min(Math.max(...edges) + gap + 12, height - 3) : Math.max(Math.min(...edges) - gap - 4, 11);
        pen.fillText(isMarked ? `${isTruth ? "object" : "track"} ${label}` : label, Math.max(to.x(box[0]), 0), y, 140);
      }
    }
  }
  pen.globalAlpha = 1;
  if (isOwn && lastHeldRow() >= 0 && run.truth.tick[lastHeldRow()] < tick) {  // where the old track last had it
    Object.assign(pen, { strokeStyle: colourOf(run.truth.partner[lastHeldRow()]), lineWidth: 1.5 }).setLineDash([1, 4]);
    trace(pen, to, run.truth, lastHeldRow(), 7);
    pen.stroke();
  }
  Object.assign(pen, { fillStyle: FAINT, font: "bold 13px system-ui, sans-serif" }).fillText(name, 6, 16, width / 2);
}

/** The changes that choose what is at this pixel: the smallest shape there, or the nearest one. */
export function pick(canvas, run, isOwn, across, along) {
  const to = projection(canvas), [x, y] = to.sceneAt(across, along), slack = 8 / to.scale;
  let best = { object: "", track: "" }, least = Infinity;
  for (const side of run ? [run.truth, run.results] : []) {
    for (const row of side.at(tickIn(run))) {
      const [left, top, right, bottom] = side.bounds(row), isTruth = side === run.truth;
      const size = right - left + bottom - top + Math.hypot((left + right) / 2 - x, (top + bottom) / 2 - y);
      const isAt = x > left - slack && x < right + slack && y > top - slack && y < bottom + slack;
      if (isAt && size < least && (isTruth || (isOwn && side.partner[row] < 0))) {
        [best, least] = [{ object: "", track: "", [isTruth ? "object" : "track"]: side.labels[side.id[row]] }, size];
      }
    }
  }
  return { ...best, error: -1 };
}
