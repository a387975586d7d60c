// What is on show. It lives in the URL, so that links, reloads, Back and Forward all work.

const DEFAULTS = {
  tracker: "", versus: "", class: "", sequence: "", sort: "", allSequences: false,
  frame: NaN, object: "", track: "", kind: 0, error: -1,
  both: false, trails: true, follow: false, speed: 1, zoom: 1, x: NaN, y: NaN,
};
const SETTLE_MILLISECONDS = 250;  // browsers limit how often the URL may change

export const state = { ...DEFAULTS };
const listeners = [];
let pending = null;

export function linkTo(changes = {}) {
  const changed = Object.entries({ ...state, ...changes }).filter(([key, value]) => !Object.is(value, DEFAULTS[key]));
  return `#${new URLSearchParams(changed)}`;
}

function settle() {
  clearTimeout(pending);
  pending = null;
  history.replaceState(null, "", linkTo());
}

function apply(changes) {
  const changed = new Set(Object.keys(changes).filter((key) => !Object.is(state[key], changes[key])));
  Object.assign(state, changes);
  for (const listener of listeners) listener(changed);
}

/** A step that Back undoes. */
export function go(changes) {
  settle();
  if (linkTo(changes) !== linkTo()) history.pushState(null, "", linkTo(changes));
  apply(changes);
}

/** A small change, such as of the frame, which replaces the present step. */
export function adjust(changes) {
  pending ??= setTimeout(settle, SETTLE_MILLISECONDS);
  apply(changes);
}

function readUrl() {
  clearTimeout(pending);
  pending = null;
  const given = new URLSearchParams(location.hash.slice(1)), read = { ...DEFAULTS };
  for (const [key, usual] of Object.entries(DEFAULTS)) {
    const text = given.get(key), value = { string: text, boolean: text === "true", number: Number(text) }[typeof usual];
    if (text !== null && (typeof usual !== "number" || Number.isFinite(value))) read[key] = value;
  }
  apply(read);
}

export function watch(listener) {
  listeners.push(listener);
  addEventListener("popstate", readUrl);
  readUrl();
}
