// Elements and canvases. Users' text only ever becomes a text node.

export const $ = (id) => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** Replace an element's children, and keep the keyboard's focus on the control with the same `name`. */
export function refill(parent, ...children) {
  const name = parent.contains(document.activeElement) && document.activeElement.name;
  parent.replaceChildren(...children);
  if (name) [...parent.querySelectorAll("[name]")].find((each) => each.name === name)?.focus({ preventScroll: true });
}

/** A cleared pen that draws in CSS pixels, sharp on any screen. */
export function penFor(canvas) {
  const [width, height] = [canvas.clientWidth, canvas.clientHeight], pen = canvas.getContext("2d");
  const size = [width, height].map((side) => Math.round(side * devicePixelRatio));
  if (canvas.width !== size[0] || canvas.height !== size[1]) [canvas.width, canvas.height] = size;
  pen.reset();
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = "12px system-ui, sans-serif";
  return { pen, width, height };
}

export const counted = (count, thing) => `${count.toLocaleString("en")} ${thing}${count === 1 ? "" : "s"}`;
