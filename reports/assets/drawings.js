"use strict";

const tip = document.getElementById("tip");

function showTip(text, x, y) {
  tip.textContent = text;
  tip.hidden = false;
  const below = y + 16 + tip.offsetHeight < innerHeight;
  tip.style.left = `${Math.max(8, Math.min(x + 12, document.documentElement.clientWidth - tip.offsetWidth - 8))}px`;
  tip.style.top = `${below ? y + 16 : Math.max(0, y - tip.offsetHeight - 32)}px`;
}

function showFocused() {
  const element = document.activeElement;
  tip.hidden = true;
  if (element.matches(".overview .window:focus-visible")) showCursor();
  if (!element.matches("[data-tip]:focus-visible")) return;
  const box = element.getBoundingClientRect();
  showTip(element.dataset.tip, box.left, box.bottom - 8);
}

// A clock turns a place between 0 and 1 into a time, or the position of a record.
function clockOf(axis) {
  const from = Number(axis.dataset.from);
  const length = Number(axis.dataset.to) - from;
  const timed = axis.dataset.timed === "true";
  const spell = (t, decimals) => (timed ? `${t.toFixed(decimals)} s` : `${Math.round(t)}`);
  return { from, length, timed, spell };
}

// drawTicks labels the part of an axis that is in the window.
function drawTicks(axis, view) {
  const { from, length, timed, spell } = clockOf(axis);
  if (!(length > 0 && axis.offsetWidth > 0)) return;
  const perPixel = length / axis.offsetWidth;
  const least = Math.max(80 * perPixel, timed ? 1e-9 : 1);
  const power = 10 ** Math.floor(Math.log10(least));
  const step = power * [1, 2, 5, 10].find((m) => m * power >= least);
  const first = Math.ceil((from + view.scrollLeft * perPixel) / step);
  const ticks = [];
  for (let i = 0; i <= view.clientWidth / 80; i++) {
    const t = (first + i) * step;
    const x = (t - from) / perPixel;
    if (x > axis.offsetWidth - 40) break;
    const tick = document.createElement("div");
    tick.className = "tick";
    tick.style.left = `${x}px`;
    tick.textContent = spell(t, Math.max(0, -Math.floor(Math.log10(step) + 1e-9)));
    ticks.push(tick);
  }
  axis.replaceChildren(...ticks);
}

// fitLabels moves a label that is too long for its bar to a side with room, and
// hides the minor ones that would be cut to a stub.
function fitLabels(canvas) {
  const changes = [];
  for (const bar of canvas.querySelectorAll(".bar")) {
    const [caption, label] = bar.children;
    const outside = label.offsetWidth > bar.clientWidth + 4;
    const end = bar.offsetLeft + bar.offsetWidth;
    const below = end + label.offsetWidth > canvas.offsetWidth;
    label.style.setProperty("--overhang", `${Math.max(label.offsetWidth - end, 0)}px`);
    changes.push([label, "after", outside && !below], [label, "below", outside && below]);
    changes.push([caption, "ahead", bar.offsetLeft + caption.offsetWidth > canvas.offsetWidth]);
  }
  for (const fault of canvas.querySelectorAll(".fault")) {
    const text = fault.firstElementChild;
    const room = (fault.nextElementSibling?.offsetLeft ?? canvas.offsetWidth) - fault.offsetLeft - fault.offsetWidth;
    const after = text.offsetWidth > fault.offsetWidth && text.offsetWidth <= room;
    changes.push([text, "after", after], [text, "cramped", !after && fault.offsetWidth < 36]);
  }
  for (const text of canvas.querySelectorAll(".arrow span, .gap span, .neighbour span")) {
    const needed = text.closest(".arrow") ? text.offsetWidth + 16 : Math.min(text.offsetWidth + 6, 64);
    changes.push([text, "cramped", text.parentElement.offsetWidth < needed]);
  }
  for (const [element, name, on] of changes) element.classList.toggle(name, on);
}

// spreadMarks moves the marks of violations apart, and into the canvas. A mark
// for a further key is hidden while another would cover it.
function spreadMarks(canvas) {
  const size = 24;
  const marks = [...canvas.querySelectorAll(".marks span")].map((mark) => ({ mark, x: mark.offsetLeft })).sort((a, b) => a.x - b.x);
  const chief = marks.filter(({ mark }) => mark.matches(".first"));
  const taken = [];
  chief.forEach(({ mark, x }, i) => {
    const last = canvas.offsetWidth - size * (chief.length - i - 0.5);
    taken.push(Math.min(Math.max(x, (taken.at(-1) ?? -size / 2) + size), last));
    mark.style.setProperty("--nudge", `${taken.at(-1) - x}px`);
  });
  for (const { mark, x } of marks.filter(({ mark }) => !mark.matches(".first"))) {
    const covered = taken.some((other) => Math.abs(other - x) < size * 0.75);
    if (!mark.classList.toggle("covered", covered)) taken.push(x);
  }
}

const maxZoom = 8192; // browsers cannot lay out much wider

// zoom scales a window's canvas, and keeps the point x pixels into the window still.
function zoom(view, factor, x) {
  const canvas = view.firstElementChild;
  const place = (view.scrollLeft + x) / canvas.offsetWidth;
  const scale = Math.min(Math.max((canvas.offsetWidth / view.clientWidth) * factor, 1), maxZoom);
  canvas.style.setProperty("--zoom", scale);
  view.classList.toggle("zoomed", scale > 1);
  view.scrollLeft = place * canvas.offsetWidth - x;
}

// placeOf returns where on its canvas the middle of an element is, between 0 and 1.
const placeOf = (element) => Number(element.dataset.place ?? (parseFloat(element.style.left) + parseFloat(element.style.width) / 2) / 100);

// inSight reports whether a place is in a window, or on its edge.
function inSight(view, place) {
  const x = place * view.firstElementChild.offsetWidth - view.scrollLeft;
  return x >= -4 && x <= view.clientWidth + 4;
}

// zoomStep is for buttons and keys. They close in on the keyboard's cursor or
// the violation, if that is in sight.
function zoomStep(view, direction) {
  const target = view.querySelector(":scope:focus-visible .cursor:not([hidden])") ?? view.querySelector(".culprit, .moment");
  const centred = target && inSight(view, placeOf(target));
  zoom(view, { in: 2, out: 0.5, fit: 0 }[direction], view.clientWidth / 2);
  if (centred) centre(view, placeOf(target));
}

function centre(view, place) {
  view.scrollLeft = place * view.firstElementChild.offsetWidth - view.clientWidth / 2;
}

for (const view of document.querySelectorAll(".window")) {
  const canvas = view.firstElementChild;
  const axis = canvas.querySelector(".ticks");
  new ResizeObserver(() => {
    fitLabels(canvas);
    spreadMarks(canvas);
    if (axis) drawTicks(axis, view);
  }).observe(canvas);
  view.addEventListener("scroll", () => axis && drawTicks(axis, view));
  view.addEventListener("wheel", (event) => {
    if (!event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    zoom(view, 2 ** Math.max(-1, Math.min(1, -event.deltaY / 100)), event.clientX - view.getBoundingClientRect().left);
  }, { passive: false });
  view.addEventListener("keydown", (event) => {
    const direction = { "+": "in", "=": "in", "-": "out", 0: "fit" }[event.key];
    if (direction && !event.ctrlKey && !event.metaKey) zoomStep(view, direction);
  });
  canvas.addEventListener("pointermove", (event) => {
    if (event.pointerType === "mouse" && event.buttons === 1) view.scrollLeft -= event.movementX;
  });
}

for (const figure of document.querySelectorAll("figure")) {
  for (const button of figure.querySelectorAll("[data-zoom]")) {
    button.addEventListener("click", () => zoomStep(figure.querySelector(".drawing:not([hidden]) .window"), button.dataset.zoom));
  }
  figure.querySelector(".to-scale")?.addEventListener("change", (event) => {
    const [stretched, toScale] = figure.querySelectorAll(".drawing");
    stretched.hidden = event.target.checked;
    toScale.hidden = !event.target.checked;
  });
}

const run = document.querySelector(".overview .canvas");
const hover = run && JSON.parse(document.getElementById("hover").textContent);
const cursor = run?.querySelector(".cursor");
const faultRows = [...document.querySelectorAll("#each-fault tbody tr")];

// describeRun says what was going on at a place in the whole run.
function describeRun(place) {
  const { from, length, timed, spell } = clockOf(run.querySelector(".ticks"));
  const within = (span) => Number(span.from) <= place && place <= Number(span.to);
  const faults = faultRows.filter((row) => within(row.dataset)).slice(0, 8);
  return [
    (timed ? "" : "record ") + spell(from + place * length, 3),
    hover.buckets[Math.floor((place - hover.start) / hover.step)],
    ...(hover.roles ?? []).filter(within).map(({ text }) => text),
    ...faults.map(({ cells }) => `${cells[2].textContent}: ${cells[5].textContent.trim() || cells[3].textContent}`),
  ].filter(Boolean).join("\n");
}

function setCursor(place) {
  cursor.hidden = false;
  cursor.dataset.place = place;
  cursor.style.left = `${100 * place}%`;
}

// showCursor is the keyboard's readout. It starts at the violation, or in the middle of the window.
function showCursor() {
  const view = run.parentElement;
  const places = [cursor.hidden ? null : cursor, run.querySelector(".moment")].filter(Boolean).map(placeOf);
  setCursor(places.find((place) => inSight(view, place)) ?? (view.scrollLeft + view.clientWidth / 2) / run.offsetWidth);
  const box = cursor.getBoundingClientRect();
  showTip(describeRun(placeOf(cursor)), box.left, Math.max(box.top, 0) + 16);
}

// nextRole returns the middle of the next stretch to one side in which no role changes.
function nextRole(place, sign) {
  const edges = [...new Set([0, 1, ...(hover.roles ?? []).flatMap(({ from, to }) => [from, to])])].sort((a, b) => sign * (a - b));
  const i = edges.findIndex((edge) => sign * (edge - place) > 0);
  return i >= 0 && i + 1 < edges.length ? (edges[i] + edges[i + 1]) / 2 : place;
}

run?.parentElement.addEventListener("keydown", (event) => {
  const view = event.currentTarget;
  const sign = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  if (!sign || event.target !== view || event.altKey || event.metaKey) return;
  event.preventDefault();
  showCursor();
  const step = view.clientWidth / run.offsetWidth / 50;
  setCursor(event.shiftKey ? nextRole(placeOf(cursor), sign) : Math.min(Math.max(placeOf(cursor) + sign * step, 0), 1));
  if (!inSight(view, placeOf(cursor))) centre(view, placeOf(cursor));
  showCursor();
});

function point(event) {
  let text = event.target.closest("[data-tip]")?.dataset.tip;
  if (cursor) cursor.hidden = Boolean(text) || !run.contains(event.target);
  if (cursor && !cursor.hidden) {
    const place = (event.clientX - run.getBoundingClientRect().left) / run.offsetWidth;
    setCursor(place);
    text = describeRun(place);
  }
  if (text) showTip(text, event.clientX, event.clientY);
  else tip.hidden = true;
}

document.body.addEventListener("pointermove", point);
document.body.addEventListener("pointerdown", point);
document.addEventListener("focusin", (event) => event.target.matches(":focus-visible") && showFocused());
document.addEventListener("scroll", showFocused, true);
document.addEventListener("keydown", (event) => {
  if (event.key === "Escape") tip.hidden = true;
});

// The list of faults opens at the culprit.
const nearest = document.getElementById("nearest-fault");
const list = nearest?.closest(".long");
if (list) list.scrollTop = nearest.offsetTop - list.clientHeight / 2;
