// The player's buttons, keys and pointer.

import { $, element } from "dom";
import { stepError } from "errors";
import { SPEEDS, pause, showTick, stepBy, togglePlaying } from "playback";
import { NOTHING_CHOSEN, WHOLE_SCENE, shown, tickIn, withTracker } from "shown";
import { pick } from "stage";
import { adjust, go, state } from "state";
import { panBy, projection, setFollowing, zoomBy } from "view";

const ZOOM_STEP = 1.5, CLICK_PIXELS = 4;
const BUTTONS = {
  back: () => stepBy(-1),
  forward: () => stepBy(1),
  play: togglePlaying,
  swap: () => shown.versus && go(withTracker(shown.versus.name, shown)),
  "zoom-in": () => zoomBy(ZOOM_STEP),
  "zoom-out": () => zoomBy(1 / ZOOM_STEP),
  home: () => adjust({ ...WHOLE_SCENE, follow: false }),
  clear: () => go(NOTHING_CHOSEN),
};
const KEYS = {
  arrowleft: (event) => stepBy(event.shiftKey ? -10 : -1),
  arrowright: (event) => stepBy(event.shiftKey ? 10 : 1),
  " ": togglePlaying,
  n: () => stepError(1),
  p: () => stepError(-1),
  t: BUTTONS.swap,
  f: () => setFollowing(!state.follow),
  "+": BUTTONS["zoom-in"],
  "=": BUTTONS["zoom-in"],
  "-": BUTTONS["zoom-out"],
  0: BUTTONS.home,
  escape: BUTTONS.clear,
};

function onKey(event) {
  const action = KEYS[event.key.toLowerCase()], isTyping = event.target === $("frame");
  const isOwnKey = event.key === " " && event.target.matches("button:not(#errors *), select, [type=checkbox]");
  if (!action || !shown.scene || isTyping || isOwnKey || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  action(event);
}

function handlePointer(canvas, isOwn) {
  let press = null;
  canvas.onpointerdown = (event) => {
    press = { x: event.clientX, y: event.clientY, isDrag: false };
    canvas.setPointerCapture(event.pointerId);
  };
  canvas.onpointermove = ({ clientX: x, clientY: y }) => {
    if (!press || (!press.isDrag && Math.hypot(x - press.x, y - press.y) < CLICK_PIXELS)) return;
    panBy(canvas, x - press.x, y - press.y);
    press = { x, y, isDrag: true };
  };
  canvas.onpointerup = ({ offsetX, offsetY }) => {
    if (press && !press.isDrag) go(pick(canvas, isOwn ? shown.run : shown.other, isOwn, offsetX, offsetY));
    press = null;
  };
  canvas.onpointercancel = () => (press = null);
  canvas.onwheel = (event) => {
    if (!event.ctrlKey && !event.metaKey) return;  // a plain wheel scrolls the page; a pinch comes with Ctrl
    event.preventDefault();
    zoomBy(Math.exp(-Math.max(Math.min(event.deltaY, 40), -40) / 100), projection(canvas).sceneAt(event.offsetX, event.offsetY));
  };
}

export function connectControls() {
  for (const [id, action] of Object.entries(BUTTONS)) $(id).onclick = action;
  for (const id of ["both", "trails"]) $(id).onchange = () => adjust({ [id]: $(id).checked });
  $("follow").onchange = () => setFollowing($("follow").checked);
  $("speed").append(...SPEEDS.map((value) => element("option", { value }, `${value}×`)));
  $("speed").onchange = () => adjust({ speed: Number($("speed").value) });
  $("seek").oninput = () => (pause(), showTick(Number($("seek").value)));
  $("frame").onfocus = pause;
  $("frame").onchange = () => {
    const value = shown.run?.clock.parse($("frame").value);
    $("frame").blur();  // so that the keys work again
    if (Number.isFinite(value)) showTick(shown.run.clock.tickAt(value));
    showControls();
  };
  addEventListener("keydown", onKey);
  handlePointer($("player"), true);
  handlePointer($("other-player"), false);
}

export function showControls() {
  const { run, versus } = shown, text = run?.clock.text(tickIn(run)) ?? "";
  Object.assign($("seek"), { max: (run?.clock.count ?? 1) - 1, value: run ? tickIn(run) : 0 });
  Object.assign($("frame"), { value: text, size: Math.max(text.length, 8) });
  $("clock-name").textContent = run?.clock.name === "time" ? "Time" : "Frame";
  $("swap").textContent = `Show ${versus?.name}`;
  $("speed").value = state.speed;
  for (const id of ["both", "trails", "follow"]) $(id).checked = state[id];
  $("follow").disabled = $("clear").disabled = !state.object && !state.track;
}
