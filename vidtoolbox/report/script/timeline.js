// One video's labels and detections over time, with an axis and zoom.

import { button, element, seriesColour } from "dom";
import { isChecked, markOf, setChecked } from "marks";
import { select, selected } from "selection";
import { data, hasTruth, kindOf, mistakesIn, shownIn } from "state";
import { KINDS, clock, counted, place } from "words";

const [MOST_BARS, MOST_ROWS, ROW_HEIGHT, LEAST_SECONDS] = [1500, 8, 20, 1];
const TICKS = [0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600, 86400];

const whole = (video) => video.within ?? [0, video.duration];
const viewOf = (video) => video.view ?? whole(video);
const across = (video, time) => (100 * (time - viewOf(video)[0])) / (viewOf(video)[1] - viewOf(video)[0]);

function setView(video, middle, seconds) {
  const [first, last] = whole(video);
  const length = Math.min(Math.max(seconds, LEAST_SECONDS), last - first);
  const start = Math.min(Math.max(middle - length / 2, first), last - length);
  video.view = [start, start + length];
}

/** Widens the view by `factor`, after moving it by `shift` of its length. It keeps to the selected item if that is in view. */
export function zoom(video, factor, shift = 0) {
  const [start, end] = viewOf(video);
  const isInView = selected?.video === video && selected.start <= end && selected.end >= start;
  setView(video, !shift && isInView ? (selected.start + selected.end) / 2 : (start + end) / 2 + shift * (end - start), factor * (end - start));
  video.row?.replaceWith(timeline(video));
}

/** Moves the view to an item that is outside it, and zooms in on one that is too small to see. */
export function bringIntoView({ video, start, end }) {
  const [first, last] = viewOf(video);
  const seconds = Math.min(last - first, Math.max(60 * (end - start), 20));
  if (start < first || end > last || seconds < last - first) setView(video, (start + end) / 2, Math.max(seconds, end - start));
}

function box(video, start, end) {
  const [left, right] = [Math.max(across(video, start), 0), Math.min(across(video, end), 100)];
  return `left:${left}%;width:${Math.max(right - left, 0)}%`;
}

function lane(video, title, children, rows = 1) {
  const playFromThere = (event) => {
    const [{ left, width }, [start, end]] = [event.currentTarget.getBoundingClientRect(), viewOf(video)];
    select({ video, label: "", start: start + ((event.clientX - left) / width) * (end - start), end: video.duration, foundFrom: 1 });
  };
  const unknown = (video.unknown ?? []).map(([start, end]) => element("i", { class: "unknown", title: "unknown", style: box(video, start, end) }));
  return element("div", { class: "lane" }, element("small", {}, title),
    element("div", { class: "track", style: `height:${rows * ROW_HEIGHT + 2}px`, onclick: playFromThere }, unknown, children));
}

function bar(item, row) {
  const [kind, mark] = [kindOf(item), hasTruth ? undefined : markOf(item)];
  const colour = KINDS[kind]?.[0] ?? (hasTruth ? (kind ? "#8a93a3" : "#2864c8") : seriesColour(data.classes.indexOf(item.label)));
  const score = item.score === undefined ? "" : ` ${item.score.toFixed(2)}`;
  const text = mark ? `✓ ${mark}` : item.label + score;
  const classes = ["bar", item.start === item.end && "instant", mark === "" && "rejected", mark && "accepted", item === selected && "selected"];
  const onclick = (event) => {
    event.stopPropagation();
    select(item);
  };
  return element("button", { class: classes.filter(Boolean).join(" "), onclick, title: `${text}, ${place(item)}${kind ? `: ${kind}` : ""}`,
    style: `top:${row * ROW_HEIGHT}px;${box(item.video, item.start, item.end)};--colour:${colour}` }, text);
}

/** Bars that overlap go to further rows. `items` come best first. */
function barLane(video, title, items) {
  const [first, last] = viewOf(video);
  const inView = items.filter((item) => item.end >= first && item.start <= last);
  const freeFrom = [];
  const bars = inView.slice(0, MOST_BARS).sort((a, b) => a.start - b.start).map((item) => {
    const free = freeFrom.findIndex((time) => time <= item.start + 1e-3);
    const row = free < 0 ? Math.min(freeFrom.length, MOST_ROWS - 1) : free;
    freeFrom[row] = item.start === item.end ? item.end + (last - first) / 8 : item.end;  // room for an instant's name
    return bar(item, row);
  });
  return lane(video, inView.length > MOST_BARS ? `${title} (zoom in for all)` : title, bars, freeFrom.length || 1);
}

function axis(video) {
  const [start, end] = viewOf(video);
  const gap = TICKS.find((seconds) => (end - start) / seconds <= (innerWidth < 700 ? 4 : 10)) ?? end - start;
  const ticks = [];
  for (let time = Math.ceil(start / gap) * gap; time < end - gap / 3; time += gap) {
    ticks.push(element("span", { style: `left:${across(video, time)}%` }, clock(time, gap < 1 ? 1 : 0)));
  }
  return element("div", { class: "lane" }, element("span"), element("div", { class: "axis" }, ticks));
}

function curveLane(video) {
  const [[start, end], count] = [viewOf(video), video.actionness.length];
  const points = video.actionness.map((value, n) => `${n},${100 - value} ${n + 1},${100 - value}`).join(" ");
  const viewBox = `${(start / video.duration) * count} 0 ${((end - start) / video.duration) * count} 100`;
  return lane(video, "best score", element("svg", { viewBox, preserveAspectRatio: "none" },
    element("polygon", { points: `0,100 ${points} ${count},100`, fill: "var(--accent)", opacity: 0.45 })));
}

function heading(video) {
  const mistakes = mistakesIn(video).length;
  const facts = [clock(video.duration), mistakes && counted(mistakes, "mistakes"), video.trained_on && "trained on"];
  const moves = [["Earlier", "‹", 1, -0.75], ["Zoom out", "−", 3, 0], ["Zoom in", "+", 1 / 3, 0], ["Later", "›", 1, 0.75]];
  const onchange = (event) => setChecked(video, event.target.checked);
  const checked = element("label", {}, element("input", { type: "checkbox", checked: isChecked(video) && "", onchange }), "fully checked");
  return element("div", { class: "heading" },
    element("h3", {}, video.name, element("small", {}, video.failed ? `could not be read: ${video.failed}` : facts.filter(Boolean).join(", "))),
    !hasTruth && !video.failed && data.has_threshold ? checked : "",
    data.is_timed && !video.failed ? moves.map(([name, sign, factor, shift]) =>
      button(sign, () => zoom(video, +factor, +shift), { "aria-label": name, title: name })) : "");
}

export function timeline(video) {
  video.row = element("div", { class: "video" }, heading(video));
  if (video.failed) return video.row;
  if (hasTruth) video.row.append(barLane(video, "labelled", video.truth));
  video.row.append(barLane(video, "predicted", shownIn(video)), video.actionness ? curveLane(video) : "", data.is_timed ? axis(video) : "");
  return video.row;
}

document.addEventListener("playhead", (/** @type {any} */ event) => {
  selected?.video.row?.style.setProperty("--at", `${across(selected.video, event.detail)}%`);
});
