// The scores: of each tracker and class, and of each sequence with the trackers side by side.

import { $, counted, element, refill } from "dom";
import { NOTHING_CHOSEN, WHOLE_SCENE, scoresOf, withTracker } from "shown";
import { adjust, go, linkTo, state } from "state";
import { data } from "unpack";

const TITLES = { CLR_FP: "FP", CLR_FN: "FN" }, FIRST_ROWS = 50;
const RATIOS = ["HOTA", "DetA", "AssA", "MOTA", "IDF1", "sMOTSA"], DISTANCES = ["GOSPA", "RMSE"];
const present = (keys) => keys.filter((key) => data.trackers.some((each) => key in each.scores[0].fields));
const ALL_KEYS = present([...RATIOS, ...DISTANCES, "CLR_FP", "CLR_FN", "IDSW", "Frag"]);
const MAIN_KEYS = data.trackers.length > 1 ? ALL_KEYS.filter((key) => !["DetA", "AssA", "RMSE", "Frag"].includes(key)) : ALL_KEYS;

/** Without objects, a ratio means nothing. */
const valueOf = (fields, key) => (RATIOS.includes(key) && !fields?.GT_Dets ? NaN : (fields?.[key] ?? NaN));

function figure(key, value) {
  if (Number.isNaN(value)) return "–";
  return RATIOS.includes(key) ? (100 * value).toFixed(2) : DISTANCES.includes(key) ? value.toFixed(3) : value.toLocaleString("en");
}

function cell({ key, isDifference, isFirst }, value) {
  const made = element("td", { className: isFirst ? "group" : "" }, (isDifference && value > 0 ? "+" : "") + figure(key, value));
  if (isDifference && value) made.classList.add(value > 0 === RATIOS.includes(key) ? "better" : "worse");
  return made;
}

/** The link is for the keyboard and for copying. A click anywhere in the row follows it. */
function row(name, changes, isChosen, cells, after = () => {}) {
  const link = element("a", { href: linkTo(changes), name: JSON.stringify(name), title: name }, name);
  link.onfocus = link.onpointerenter = () => (link.href = linkTo(changes));
  const made = element("tr", { className: isChosen ? "chosen" : "" }, element("th", { scope: "row" }, link), ...cells);
  made.onclick = (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    go(changes);
    after();
  };
  return made;
}

function showTrackers(names) {
  const rows = data.trackers.flatMap((tracker) =>
    [...data.classes, ""].map((label) => {
      const name = tracker.name + (label ? `, class ${label}` : data.classes.length ? ", all classes" : "");
      const changes = { ...withTracker(tracker.name, names), class: label, ...(label === names.label ? {} : NOTHING_CHOSEN) };
      const cells = ALL_KEYS.map((key) => cell({ key }, valueOf(scoresOf(tracker, label, null), key)));
      return row(name, changes, tracker === names.tracker && label === names.label, cells);
    }),
  );
  const titles = ["Tracker", ...ALL_KEYS].map((key) => element("th", { scope: "col" }, TITLES[key] ?? key));
  refill($("trackers"), element("thead", {}, element("tr", {}, ...titles)), element("tbody", {}, ...rows));
}

function columnGroups({ tracker, versus, label }) {
  const of = (each, key) => (sequence) => valueOf(scoresOf(each, label, sequence), key);
  const groups = data.trackers.map((each, place) => ({ title: each.name, id: place, value: (key) => of(each, key) }));
  if (versus) {
    const value = (key) => (sequence) => of(tracker, key)(sequence) - of(versus, key)(sequence);
    groups.push({ title: `${tracker.name} − ${versus.name}`, id: "difference", value, isDifference: true });
  }
  return groups.map(({ title, id, value, isDifference }) => ({
    title,
    columns: MAIN_KEYS.map((key, place) => ({ key, id: `${id}.${key}`, value: value(key), isDifference, isFirst: place === 0 })),
  }));
}

function sortingHeader(title, id, className = "") {
  const order = state.sort === id ? "ascending" : state.sort === `-${id}` ? "descending" : "none";
  const onclick = () => adjust({ sort: order === "ascending" ? `-${id}` : id });
  const button = element("button", { name: id, onclick }, title + { ascending: " ▲", descending: " ▼", none: "" }[order]);
  return element("th", { scope: "col", ariaSort: order, className }, button);
}

function sorted(columns) {
  const sign = state.sort.startsWith("-") ? -1 : 1, id = state.sort.replace(/^-/, ""), by = columns.find((each) => each.id === id);
  if (!by) return id === "name" ? data.sequences.toSorted((a, b) => sign * a.localeCompare(b, "en", { numeric: true })) : data.sequences;
  return data.sequences.toSorted((a, b) => Number.isNaN(by.value(a)) - Number.isNaN(by.value(b)) || sign * (by.value(a) - by.value(b)));
}

function showSequences(names) {
  const groups = columnGroups(names), columns = groups.flatMap((group) => group.columns);
  const cells = (sequence) => columns.map((column) => cell(column, column.value(sequence)));
  const rows = sorted(columns).slice(0, state.allSequences ? Infinity : FIRST_ROWS).map((sequence) => {
    const changes = sequence === names.sequence ? {} : { sequence, frame: NaN, ...NOTHING_CHOSEN, ...WHOLE_SCENE };
    const made = row(sequence, changes, sequence === names.sequence, cells(sequence), () => $("title").scrollIntoView({ behavior: "smooth" }));
    if (scoresOf(names.tracker, names.label, sequence)?.GT_Dets === 0) made.cells[0].append(element("small", { className: "note" }, " no objects"));
    return made;
  });
  const above = groups.map(({ title }) => element("th", { colSpan: MAIN_KEYS.length, scope: "colgroup", className: "group" }, title));
  const titles = columns.map(({ key, id, isFirst }) => sortingHeader(TITLES[key] ?? key, id, isFirst ? "group" : ""));
  const scope = names.label ? `Class ${names.label}` : data.classes.length ? "All classes" : "";
  refill(
    $("sequences"),
    element("thead", {}, element("tr", {}, element("th", {}, scope), ...above), element("tr", {}, sortingHeader("Sequence", "name"), ...titles)),
    element("tbody", {}, ...rows),
    element("tfoot", {}, element("tr", {}, element("th", { scope: "row" }, "Combined"), ...cells(null))),
  );
  $("all-sequences").hidden = rows.length === data.sequences.length;
  $("all-sequences").textContent = `Show all ${counted(data.sequences.length, "sequence")}`;
}

function offer(select, options, chosen, changes) {
  refill(select, ...options.map(([value, text = value]) => element("option", { value, selected: value === chosen }, text)));
  select.onchange = () => go(changes(select.value));
}

export function showTables(names) {
  const trackers = data.trackers.map((each) => [each.name]);
  offer($("tracker"), trackers, names.tracker.name, (name) => withTracker(name, names));
  offer($("versus"), trackers.filter(([name]) => name !== names.tracker.name), names.versus?.name, (versus) => ({ versus }));
  offer($("class"), [["", "all classes"], ...data.classes.map((label) => [label])], names.label, (label) => ({ class: label, ...NOTHING_CHOSEN }));
  $("class-choice").hidden = !data.classes.length;
  $("rules").textContent = names.tracker.rules.join(" ");
  $("all-sequences").onclick = () => adjust({ allSequences: true });
  showTrackers(names);
  showSequences(names);
}
