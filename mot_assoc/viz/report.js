"use strict";
const $ = (id) => document.getElementById(id);
const trackers = JSON.parse($("data").textContent);
const RATIOS = ["HOTA", "DetA", "AssA", "MOTA", "IDF1"];
const COUNTS = { CLR_FP: "FP", CLR_FN: "FN", IDSW: "IDSW", Frag: "Frag" };
const GRID = 65535, LABEL_WIDTH = 70, TALLEST_TIMELINE = 12000, SWITCHES_AT_ONCE = 500;
let chosen = { tracker: 0, sequence: 0 }, view = null, timer = null;

const colour = (id) => `hsl(${(215 + id * 137.508) % 360} 68% ${38 + (id % 3) * 8}%)`;

function element(tag, text, onclick) {
  return Object.assign(document.createElement(tag), { textContent: text, onclick });
}

function fillTable(table, title, rows, current, choose) {
  table.replaceChildren();
  const titles = [title, ...RATIOS, ...Object.values(COUNTS)];
  table.createTHead().insertRow().append(...titles.map((text) => element("th", text)));
  const body = table.createTBody();
  rows.forEach(([name, fields], index) => {
    const cells = [name, ...RATIOS.map((key) => (100 * fields[key]).toFixed(2)), ...Object.keys(COUNTS).map((key) => fields[key])];
    const row = Object.assign(body.insertRow(), { className: index === current ? "chosen" : "", onclick: () => choose(index) });
    row.append(...cells.map((text) => element("td", text)));
  });
}

function drawCurves(sequence) {
  const pen = $("curve").getContext("2d"), x = (value) => 60 + 600 * value, y = (value) => 470 - 450 * value;
  pen.reset();
  pen.font = "22px system-ui, sans-serif";
  pen.textBaseline = "middle";
  for (let tick = 0; tick <= 5; tick++) {
    pen.fillStyle = "#e3e7ec";
    pen.fillRect(x(0), y(tick / 5), 600, 2);
    pen.fillStyle = "#5b6676";
    pen.fillText(20 * tick, 10, y(tick / 5));
    pen.fillText((tick / 5).toFixed(1), x(tick / 5) - 16, 498);
  }
  function line(values, index, dashes) {
    Object.assign(pen, { strokeStyle: colour(index), lineWidth: 4 }).setLineDash(dashes);
    pen.beginPath();
    values.forEach((value, step) => pen.lineTo(x(0.05 * (step + 1)), y(value)));
    pen.stroke();
  }
  trackers.forEach((tracker, index) => {
    line(tracker.combined.HOTA_curve, index, []);
    pen.fillStyle = colour(index);
    pen.fillText(tracker.name, 80, 440 - 28 * (trackers.length - 1 - index), 400);
  });
  line(sequence.fields.HOTA_curve, chosen.tracker, [8, 8]);
}

// Rows hold the truth and then the results, each in frame order. A flag marks a true row's switch, or that a
// result was matched.
async function unpack(sequence) {
  const packed = Uint8Array.from(atob(sequence.data), (letter) => letter.charCodeAt(0));
  const bytes = await new Response(new Blob([packed]).stream().pipeThrough(new DecompressionStream("deflate"))).arrayBuffer();
  let offset = 0;
  function column(Type, length) {
    offset += length * Type.BYTES_PER_ELEMENT;
    return new Type(bytes, offset - length * Type.BYTES_PER_ELEMENT, length);
  }
  const { count, truthCount } = sequence;
  const [frame, id, holder] = [count, count, truthCount].map((length) => column(Int32Array, length));
  const edges = [0, 1, 2, 3].map(() => column(Uint16Array, count)), flag = column(Uint8Array, count);
  const rowsOf = sequence.frames.map(() => []), lanes = new Map(), latest = new Map(), switches = [];
  frame.forEach((place, row) => rowsOf[place].push(row));
  holder.forEach((track, row) => {
    if (!lanes.has(id[row])) lanes.set(id[row], lanes.size);
    if (flag[row]) switches.push({ row, from: latest.get(id[row]) });
    if (track >= 0) latest.set(id[row], track);
  });
  const laneHeight = Math.min(12, TALLEST_TIMELINE / Math.max(lanes.size, 1));
  return { ...sequence, frame, id, holder, edges, flag, rowsOf, lanes, laneHeight, switches };
}

const timelineX = (place) => LABEL_WIDTH + (place * ($("timeline").width - LABEL_WIDTH)) / view.frames.length;
const laneY = (row) => view.lanes.get(view.id[row]) * view.laneHeight;

function drawTimeline() {
  const canvas = $("timeline"), pen = canvas.getContext("2d"), height = view.laneHeight;
  canvas.height = Math.ceil(height * view.lanes.size) + 1;
  const width = timelineX(1) - timelineX(0) + 0.5;
  view.holder.forEach((track, row) => {
    pen.fillStyle = track < 0 ? "#d5dae1" : colour(track);
    pen.fillRect(timelineX(view.frame[row]), laneY(row) + 0.15 * height, width, 0.7 * height);
  });
  pen.fillStyle = "#000";
  for (const { row } of view.switches) pen.fillRect(timelineX(view.frame[row]) - 1, laneY(row), 3, height);
  pen.font = "10px system-ui, sans-serif";
  if (height > 9) view.lanes.forEach((lane, id) => pen.fillText(view.truthLabels[id], 0, (lane + 0.8) * height, LABEL_WIDTH - 6));
}

function listSwitches(first) {
  for (const { row, from } of view.switches.slice(first, first + SWITCHES_AT_ONCE)) {
    const tracks = `${view.resultLabels[from]} → ${view.resultLabels[view.holder[row]]}`;
    const text = `Frame ${view.frames[view.frame[row]]}: object ${view.truthLabels[view.id[row]]}, track ${tracks}`;
    $("switches").append(element("button", text, () => jumpTo(view.frame[row])));
  }
  if (first + SWITCHES_AT_ONCE < view.switches.length) {
    $("switches").append(element("button", "More…", (event) => (event.target.remove(), listSwitches(first + SWITCHES_AT_ONCE))));
  }
}

function showFrame(place) {
  const canvas = $("player"), pen = canvas.getContext("2d"), margin = 20;
  const height = Math.min(canvas.height - 2 * margin, (canvas.width - 2 * margin) / view.aspect), width = height * view.aspect;
  pen.reset();
  pen.translate((canvas.width - width) / 2, (canvas.height - height) / 2);
  pen.font = "bold 15px system-ui, sans-serif";
  for (const row of view.rowsOf[place] ?? []) {
    const [left, top, right, bottom] = view.edges.map((edge, side) => (edge[row] / GRID) * (side % 2 ? height : width));
    const pad = right - left + bottom - top < 6 ? 4 : 0;  // a point
    const box = [left - pad, top - pad, right - left + 2 * pad, bottom - top + 2 * pad];
    const isTruth = row < view.truthCount, matched = isTruth ? view.holder[row] >= 0 : view.flag[row];
    if (isTruth && view.flag[row]) Object.assign(pen, { fillStyle: "#ffd60088" }).fillRect(...box);
    pen.strokeStyle = pen.fillStyle = isTruth ? (matched ? "#8a94a3" : "#e8890c") : matched ? colour(view.id[row]) : "#d61f1f";
    pen.lineWidth = isTruth && matched ? 1 : 2;
    pen.setLineDash(matched ? [] : [6, 4]);
    pen.strokeRect(...box);
    if (!isTruth) pen.fillText(view.resultLabels[view.id[row]], box[0], box[1] - 4, 120);
  }
  $("seek").value = place;
  $("frame").textContent = view.frames[place] ?? "";
  $("cursor").style.left = `${(100 * timelineX(place)) / $("timeline").width}%`;
}

function setPlaying(playing) {
  clearInterval(timer);
  timer = playing ? setInterval(() => showFrame((Number($("seek").value) + 1) % view.frames.length), 33) : null;
  $("play").textContent = playing ? "Pause" : "Play";
}

function jumpTo(place) {
  setPlaying(false);
  showFrame(place);
}

async function choose(trackerIndex, sequenceIndex) {
  const mine = (chosen = { tracker: trackerIndex, sequence: sequenceIndex });
  const tracker = trackers[trackerIndex], sequence = tracker.sequences[sequenceIndex];
  fillTable($("trackers"), "Tracker", trackers.map((each) => [each.name, each.combined]), trackerIndex, (index) => choose(index, sequenceIndex));
  fillTable($("sequences"), "Sequence", tracker.sequences.map((each) => [each.name, each.fields]), sequenceIndex, (index) => choose(trackerIndex, index));
  $("rules").textContent = tracker.rules.join(" ");
  drawCurves(sequence);
  const unpacked = await unpack(sequence);
  if (mine !== chosen) return;  // the user has moved on
  view = unpacked;
  $("switch-count").textContent = `Switches: ${view.switches.length}`;
  $("switches").replaceChildren();
  $("seek").max = view.frames.length - 1;
  listSwitches(0);
  drawTimeline();
  jumpTo(0);
  $("title").textContent = `${sequence.name} (${tracker.name})`;
}

$("seek").oninput = () => jumpTo(Number($("seek").value));
$("play").onclick = () => setPlaying(timer === null);
$("timeline").onclick = (event) => {
  const scale = event.target.width / event.target.clientWidth, x = event.offsetX * scale, y = event.offsetY * scale;
  const near = view.switches.find(({ row }) => Math.abs(timelineX(view.frame[row]) - x) < 6 && y >= laneY(row) && y < laneY(row) + view.laneHeight);
  const place = Math.floor((x - LABEL_WIDTH) / (timelineX(1) - timelineX(0)));
  jumpTo(near ? view.frame[near.row] : Math.max(0, Math.min(place, view.frames.length - 1)));
};
choose(0, 0);
