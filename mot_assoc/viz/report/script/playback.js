// Stepping and playing, in real time. Frames are skipped where drawing cannot keep up.

import { $ } from "dom";
import { shown, tickIn } from "shown";
import { adjust, state } from "state";

export const SPEEDS = [0.1, 0.25, 0.5, 1, 2, 4, 10, 100];
let playing = null;

export function showTick(tick) {
  const clock = shown.run?.clock;
  if (clock?.count) adjust({ frame: clock.values[Math.min(Math.max(tick, 0), clock.count - 1)] });
}

export function stepBy(ticks) {
  pause();
  if (shown.run) showTick(tickIn(shown.run) + ticks);
}

export function pause() {
  cancelAnimationFrame(playing);
  playing = null;
  $("play").textContent = "Play";
}

export function togglePlaying() {
  if (playing !== null || !shown.run?.clock.count) return pause();
  if (tickIn(shown.run) === shown.run.clock.count - 1) showTick(0);
  let position = shown.run.clock.values[tickIn(shown.run)], before = null;
  function advance(now) {
    const clock = shown.run?.clock;
    if (!clock?.count) return pause();
    // A hidden tab gets no turns, and must not leap ahead afterwards.
    position += Math.min((now - (before ?? now)) / 1000, 0.5) * clock.rate * Math.max(state.speed, SPEEDS[0]);
    before = now;
    const tick = clock.tickAt(position);
    playing = requestAnimationFrame(advance);
    if (tick !== tickIn(shown.run)) showTick(tick);
    if (tick === clock.count - 1) pause();
  }
  playing = requestAnimationFrame(advance);
  $("play").textContent = "Pause";
}
