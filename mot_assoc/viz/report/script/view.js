// Which part of the scene is on show. It is the same for every tracker.

import { $ } from "dom";
import { chosenIn } from "runs";
import { shown, tickIn } from "shown";
import { adjust, state } from "state";

const LEAST_ZOOM = 0.02, MOST_ZOOM = 5000, SMALLEST_PIXELS = 24;
const bounded = (zoom) => Math.min(Math.max(zoom, LEAST_ZOOM), MOST_ZOOM);

function middle() {
  const { run, scene } = shown, chosen = state.follow && run && chosenIn(run, state, true);
  const row = chosen ? chosen.side.rowNear(chosen.id, tickIn(run)) : -1;
  if (row >= 0) return chosen.side.centre(row);
  return Number.isNaN(state.x + state.y) ? [0, 1].map((axis) => (scene.home[axis] + scene.home[axis + 2]) / 2) : [state.x, state.y];
}

/** Between the scene and a canvas's pixels. From above, y points up. */
export function projection(canvas) {
  const [left, top, right, bottom] = shown.scene.home, [width, height] = [canvas.clientWidth, canvas.clientHeight], [x, y] = middle();
  const scale = bounded(state.zoom) * Math.min(width / (right - left), height / (bottom - top)), down = shown.scene.fromAbove ? -scale : scale;
  return {
    scale,
    x: (value) => width / 2 + scale * (value - x),
    y: (value) => height / 2 + down * (value - y),
    sceneAt: (across, along) => [x + (across - width / 2) / scale, y + (along - height / 2) / down],
  };
}

/** The changes that bring a row into view, and make it large enough to see. */
export function viewOn(side, row) {
  const canvas = $("player"), to = projection(canvas), [left, top, right, bottom] = side.bounds(row), [x, y] = side.centre(row);
  const pixels = to.scale * Math.max(right - left, bottom - top);
  if (pixels > 0 && pixels < SMALLEST_PIXELS) return { x, y, zoom: bounded((2 * state.zoom * SMALLEST_PIXELS) / pixels) };
  const isInside = to.x(x) > 0 && to.x(x) < canvas.clientWidth && to.y(y) > 0 && to.y(y) < canvas.clientHeight;
  return isInside || Number.isNaN(x) ? {} : { x, y };
}

/** The point `fixed` of the scene stays where it is. */
export function zoomBy(factor, fixed = middle()) {
  const zoom = bounded(state.zoom * factor), [x, y] = middle().map((value, axis) => fixed[axis] + ((value - fixed[axis]) * bounded(state.zoom)) / zoom);
  adjust({ zoom, x, y });
}

export function panBy(canvas, across, along) {
  const [x, y] = projection(canvas).sceneAt(canvas.clientWidth / 2 - across, canvas.clientHeight / 2 - along);
  adjust({ x, y, follow: false });
}

export function setFollowing(follow) {
  const [x, y] = middle();
  adjust({ follow, x, y, zoom: follow && state.zoom === 1 ? 2.5 : state.zoom });
}
