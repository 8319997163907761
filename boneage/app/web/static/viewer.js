// The radiograph: zoom, pan, rotation, windowing and overlays, by mouse, touch and keys.

import { byId, on } from "./page.js";

const [stage, film, image] = ["stage", "film", "radiograph"].map(byId);
const [brightness, contrast] = ["brightness", "contrast"].map(byId);
const MOST_SCALE = 16;
const ZOOM_STEP = 1.25;
const PAN_PIXELS = 60;
// The film's centre is `x`, `y` from the stage's. While `fitted`, it follows the stage's size.
const view = { x: 0, y: 0, scale: 1, quarters: Number(film.dataset.quarters), inverted: false, fitted: true };

function fittingScale() {
  const sides = [image.naturalWidth, image.naturalHeight];
  const [width, height] = view.quarters % 2 ? sides.reverse() : sides;
  return Math.min(stage.clientWidth / width, stage.clientHeight / height);
}

function draw() {
  if (!image.naturalWidth) return;
  if (view.fitted) Object.assign(view, { x: 0, y: 0, scale: fittingScale() });
  Object.assign(film.style, {
    width: `${image.naturalWidth}px`,
    height: `${image.naturalHeight}px`,
    transform: `translate(-50%, -50%) translate(${view.x}px, ${view.y}px)
      scale(${view.scale}) rotate(${90 * view.quarters}deg)`,
  });
  // The sliders are in doublings, so that 0 changes nothing.
  image.style.filter = `invert(${Number(view.inverted)})
    brightness(${2 ** brightness.valueAsNumber}) contrast(${2 ** contrast.valueAsNumber})`;
  byId("zoom").value = `${Math.round(100 * view.scale)}%`;
  byId("invert").ariaPressed = view.inverted;
}

function change(changes) {
  Object.assign(view, changes);
  draw();
}

const pan = (x, y) => change({ x: view.x + x, y: view.y + y, fitted: false });

/** Zoom so that the point at `x`, `y` from the stage's centre stays where it is. */
function zoom(factor, x = 0, y = 0) {
  const scale = Math.min(Math.max(view.scale * factor, Math.min(fittingScale() / 2, 1)), MOST_SCALE);
  const grown = scale / view.scale;
  change({ scale, x: x + (view.x - x) * grown, y: y + (view.y - y) * grown, fitted: false });
}

function fromCentre({ clientX, clientY }) {
  const box = stage.getBoundingClientRect();
  return [clientX - box.left - box.width / 2, clientY - box.top - box.height / 2];
}

const commands = {
  "zoom-in": () => zoom(ZOOM_STEP),
  "zoom-out": () => zoom(1 / ZOOM_STEP),
  "full-size": () => zoom(1 / view.scale),
  rotate: () => change({ quarters: view.quarters + 1 }),
  invert: () => change({ inverted: !view.inverted }),
  reset: () => {
    brightness.value = contrast.value = 0;
    change({ fitted: true, inverted: false });
  },
};
on("click", ".controls button[id]", (button) => commands[button.id]?.());
on("input", ".controls input", draw);

// An overlay is a transparent picture of the radiograph's shape, fetched when its button is first pressed.
on("click", "[data-overlay]", (button) => {
  const source = button.dataset.overlay;
  const layer =
    film.querySelector(`[src="${source}"]`) ??
    film.appendChild(Object.assign(new Image(), { src: source, alt: "", hidden: true, className: "overlay" }));
  layer.hidden = !layer.hidden;
  button.ariaPressed = !layer.hidden;
  byId(button.dataset.hint).hidden = layer.hidden;
});
document.addEventListener("refreshed", () => {
  for (const layer of film.querySelectorAll(".overlay")) layer.remove();
});

const pointers = new Map();
stage.addEventListener("pointerdown", (event) => {
  stage.setPointerCapture(event.pointerId);
  pointers.set(event.pointerId, fromCentre(event));
});
stage.addEventListener("lostpointercapture", (event) => pointers.delete(event.pointerId));
stage.addEventListener("pointermove", (event) => {
  const from = pointers.get(event.pointerId);
  if (!from) return;
  const to = fromCentre(event);
  const other = [...pointers.values()].find((point) => point !== from);
  const [x, y] = [to[0] - from[0], to[1] - from[1]];
  pointers.set(event.pointerId, to);
  if (other) {
    const distance = (point) => Math.max(Math.hypot(point[0] - other[0], point[1] - other[1]), 1);
    zoom(distance(to) / distance(from), ...other);
  } else if (event.buttons === 2 || event.shiftKey) {
    contrast.valueAsNumber += x / 200;
    brightness.valueAsNumber -= y / 200;
    draw();
  } else pan(x, y);
});
stage.addEventListener("contextmenu", (event) => event.preventDefault());
stage.addEventListener("dblclick", (event) =>
  view.fitted ? zoom(2.5, ...fromCentre(event)) : change({ fitted: true }),
);
stage.addEventListener("wheel", (event) => {
  event.preventDefault();
  zoom(2 ** (-event.deltaY / (event.ctrlKey ? 100 : 400)), ...fromCentre(event)); // a trackpad's pinch sets ctrlKey
});
stage.addEventListener("keydown", (event) => {
  const step = { ArrowLeft: [1, 0], ArrowRight: [-1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] }[event.key];
  if (!step || event.altKey) return;
  event.preventDefault();
  pan(...step.map((each) => each * PAN_PIXELS));
});

image.addEventListener("load", draw);
new ResizeObserver(draw).observe(stage);
