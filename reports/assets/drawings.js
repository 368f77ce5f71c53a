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
    const needed = text.closest(".arrow") ? text.offsetWidth + 16 : Math.min(text.offsetWidth, 64);
    changes.push([text, "cramped", text.parentElement.offsetWidth < needed]);
  }
  for (const [element, name, on] of changes) element.classList.toggle(name, on);
  for (const mark of canvas.querySelectorAll(".marks span")) {
    const x = mark.offsetLeft;
    mark.style.setProperty("--nudge", `${Math.min(Math.max(x, 11), canvas.offsetWidth - 11) - x}px`);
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

// zoomStep is for buttons and keys: they close in on the violation if it is in sight.
function zoomStep(view, direction) {
  const box = view.querySelector(".culprit, .moment")?.getBoundingClientRect();
  const x = box && box.left + box.width / 2 - view.getBoundingClientRect().left;
  zoom(view, { in: 2, out: 0.5, fit: 0 }[direction], x >= 0 && x <= view.clientWidth ? x : view.clientWidth / 2);
}

for (const view of document.querySelectorAll(".window")) {
  const canvas = view.firstElementChild;
  const axis = canvas.querySelector(".ticks");
  new ResizeObserver(() => {
    fitLabels(canvas);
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
const faultRows = [...document.querySelectorAll("#each-fault tbody tr")];

// describeRun says what was going on at a place in the whole run.
function describeRun(place) {
  const { from, length, timed, spell } = clockOf(run.querySelector(".ticks"));
  const within = (span) => Number(span.from) <= place && place <= Number(span.to);
  const faults = faultRows.filter((row) => within(row.dataset)).slice(0, 8);
  return [
    (timed ? "" : "record ") + spell(from + place * length, 3),
    hover.buckets[Math.floor((place - hover.start) / hover.step)],
    ...(hover.leaders ?? []).filter(within).map(({ node }) => `${node} leads`),
    ...faults.map(({ cells }) => `${cells[2].textContent}: ${cells[5].textContent.trim() || cells[3].textContent}`),
  ].filter(Boolean).join("\n");
}

function point(event) {
  let text = event.target.closest("[data-tip]")?.dataset.tip;
  const cursor = run?.querySelector(".cursor");
  if (cursor) cursor.hidden = Boolean(text) || !run.contains(event.target);
  if (cursor && !cursor.hidden) {
    const place = (event.clientX - run.getBoundingClientRect().left) / run.offsetWidth;
    cursor.style.left = `${100 * place}%`;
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
