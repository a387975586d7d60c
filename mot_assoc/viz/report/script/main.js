// Redraws what a change of the state touches.

import { connectControls, showControls } from "controls";
import { drawCurves } from "curves";
import { $, counted } from "dom";
import { showErrors } from "errors";
import { pause } from "playback";
import { load, resolveNames, scoresOf, shown } from "shown";
import { drawStage } from "stage";
import { state, watch } from "state";
import { showTables } from "tables";
import { drawTimeline, layOutLanes, scrollToChosen } from "timeline";
import { data } from "unpack";

function drawFrame() {
  const hasBoth = state.both && !!shown.versus;
  $("other-player").hidden = !hasBoth;
  drawStage($("player"), shown.run, shown.tracker.name, true);
  if (hasBoth) drawStage($("other-player"), shown.other, shown.versus.name, false);
  drawTimeline();
  showControls();
}

function showScene() {
  const { scene, tracker, run } = shown, [left, top, right, bottom] = scene.home, fields = scoresOf(tracker, scene.class, scene.sequence);
  $("title").textContent = `${scene.sequence}${scene.class && `, class ${scene.class}`} (${tracker.name})`;
  $("empty").hidden = !!fields?.GT_Dets;
  $("empty").textContent = run
    ? `The truth has no object that counts here, so there are no ratios. The tracker has ${counted(fields.Dets, "false row")}.`
    : "This tracker was not scored here.";
  for (const id of ["player", "other-player"]) $(id).style.aspectRatio = Math.min(Math.max((right - left) / (bottom - top), 1), 3.5);
  layOutLanes();
}

async function render(changed) {
  const touches = (...keys) => !shown.scene || keys.some((key) => changed.has(key));
  const isNewRun = touches("tracker", "versus", "class", "sequence"), isNewChoice = touches("object", "track", "error");
  if (touches("class", "sequence", "error")) pause();
  if (isNewRun || touches("sort", "allSequences")) showTables(resolveNames());
  if (isNewRun) {
    drawCurves(resolveNames());
    if (!(await load(resolveNames()))) return;
    showScene();
  }
  if (isNewRun || isNewChoice || touches("kind")) showErrors(isNewRun || touches("kind"));
  if (isNewRun || isNewChoice) scrollToChosen();
  drawFrame();
}

for (const each of document.querySelectorAll(".several")) each.hidden = data.trackers.length < 2;
connectControls();
addEventListener("resize", () => shown.scene && (drawCurves(shown), drawFrame()));
watch(render);
