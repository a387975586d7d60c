// HOTA against the threshold of a match.

import { FAINT, GRID, colourOf } from "colours";
import { $, penFor } from "dom";
import { scoresOf } from "shown";
import { data } from "unpack";

export function drawCurves({ label, sequence }) {
  const { pen, width, height } = penFor($("curve"));
  const x = (value) => 30 + (width - 42) * value, y = (value) => height - 20 - (height - 30) * value;
  pen.textBaseline = "middle";
  for (let tick = 0; tick <= 5; tick++) {
    pen.fillStyle = GRID;
    pen.fillRect(x(0), y(tick / 5), x(1) - x(0), 1);
    pen.fillStyle = FAINT;
    pen.fillText(20 * tick, 2, y(tick / 5));
    pen.fillText((tick / 5).toFixed(1), x(tick / 5) - 9, height - 8);
  }
  data.trackers.forEach((tracker, place) => {
    pen.strokeStyle = pen.fillStyle = colourOf(place);
    for (const [of, lineWidth, dashes] of [[null, 2, []], [sequence, 1, [4, 4]]]) {
      Object.assign(pen, { lineWidth }).setLineDash(dashes);
      pen.beginPath();
      scoresOf(tracker, label, of)?.HOTA_curve.forEach((value, step) => pen.lineTo(x(0.05 * (step + 1)), y(value)));
      pen.stroke();
    }
    pen.fillText(tracker.name, x(0.03), y(0) - 15 * (data.trackers.length - place) + 4, 0.6 * width);
  });
}
