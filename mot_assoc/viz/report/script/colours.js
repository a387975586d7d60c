// Red and orange mean errors, and yellow a switch. Tracks get the hues from green to violet.

export const INK = "#1c2430", FAINT = "#55606f", GRID = "#e0e5eb", TRUTH = "#8a94a3";
export const MISSED = "#e8890c", FALSE = "#d61f1f", SWITCHED = "#ffd60088", CHOSEN = "#dbe8fb";
const GOLDEN = 0.618034, FIRST_HUE = 90, HUES = 205;

export const colourOf = (id) => `hsl(${FIRST_HUE + HUES * ((0.6 + id * GOLDEN) % 1)} 70% ${[42, 30, 52][id % 3]}%)`;
