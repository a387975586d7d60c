// The frames or times of a run. A tick is a place among them.

/** The last place from `low` to `high` whose value is at most this one, or `low`. */
export function lastAtMost(values, value, low = 0, high = values.length - 1) {
  while (low < high) {
    const middle = (low + high + 1) >> 1;
    if (values[middle] <= value) low = middle;
    else high = middle - 1;
  }
  return low;
}

export class Clock {
  constructor({ kind, rate = 1, values, first, stride, count }) {
    this.values = values ?? Float64Array.from({ length: count }, (_, tick) => first + stride * tick);
    Object.assign(this, { kind, rate, count: this.values.length });
    this.name = kind === "frame" ? "frame" : "time";
    this.step = kind === "frame" ? "frame" : "scan";
  }

  tickAt(value) {
    return lastAtMost(this.values, value);
  }

  text(tick) {
    if (!this.count) return "";
    return this.kind === "date" ? new Date(Math.round(1000 * this.values[tick])).toISOString() : String(this.values[tick]);
  }

  /** NaN for text that is no frame or time. A date is shown to the millisecond, so it may lie just before its tick. */
  parse(text) {
    return this.kind === "date" ? Date.parse(text) / 1000 + 0.0006 : text.trim() ? Number(text) : NaN;
  }
}
