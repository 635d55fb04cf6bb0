// A person's verdicts on the detections. They are kept in the browser, and leave it as the plain table.

import { data, redraw, threshold } from "state";

const AROUND_AN_INSTANT = 0.25;  // seconds that count as watched
const STORE = `vidtoolbox-${data.id}`;
const nameOf = (video) => JSON.stringify([video.source, video.region, video.duration]);
const keyOf = (item) => JSON.stringify([nameOf(item.video), item.label, item.start, item.end]);

/** @type {{labels: Record<string, string>, checked: Record<string, boolean>}} An empty label is a rejection. */
let marks = { labels: {}, checked: {} };
export let isKept = true;

/** Reads before it writes, since the page may be open twice. */
function change(edit) {
  try {
    marks = JSON.parse(localStorage.getItem(STORE)) ?? marks;
    edit();
    localStorage.setItem(STORE, JSON.stringify(marks));
  } catch {
    isKept = false;
    edit();
  }
}

change(() => {});

/** The label that the item was given; "" if it was rejected; undefined if nobody has decided. */
export const markOf = (item) => marks.labels[keyOf(item)];
export const isChecked = (video) => Boolean(marks.checked[nameOf(video)]);

export function mark(item, label) {
  change(() => (marks.labels[keyOf(item)] = label));
  redraw();
}

export function setChecked(video, value) {
  change(() => (marks.checked[nameOf(video)] = value));
  redraw();
}

function outside(spans, duration) {
  const gaps = [];
  let from = 0;
  for (const [start, end] of [...spans.sort((a, b) => a[0] - b[0]), [duration, duration]]) {
    if (start > from) gaps.push([from, start]);
    from = Math.max(from, end);
  }
  return gaps;
}

/** Raising the slider hides results, and decides none of them. */
const undecidedIn = (video) => video.found.filter((item) => item.score >= Math.min(threshold, data.threshold || threshold) && markOf(item) === undefined);

function timedRows(video) {
  const around = ({ start, end }, margin = AROUND_AN_INSTANT) => (start === end ? [Math.max(start - margin, 0), end + margin] : [start, end]);
  const decided = video.found.filter((item) => markOf(item) !== undefined);
  if (!decided.length && !isChecked(video)) return [["", "", "unknown"]];
  const [accepted, undecided] = [decided.filter(markOf), undecidedIn(video)];
  const unwatched = isChecked(video) ? [] : outside(decided.map((item) => around(item)), video.duration);
  const settled = outside([...unwatched, ...undecided.map((item) => around(item))], video.duration);
  // An accepted instant keeps the time up to halfway to its undecided neighbours.
  const margin = (item) => undecided.reduce((least, other) => Math.min(least, Math.abs(other.start - item.start) / 2), AROUND_AN_INSTANT);
  const unknown = outside([...settled, ...accepted.map((item) => around(item, margin(item)))], video.duration);
  const rows = [...accepted.map((item) => [item.start, item.end, markOf(item)]), ...unknown.map((span) => [...span, "unknown"])];
  return rows.length ? rows.sort((a, b) => a[0] - b[0]) : [["", "", "none"]];
}

/** A video's labels are known only if all of them are: there is just one, or it is fully checked with none undecided. */
function wholeVideoRows(video) {
  const labels = video.found.map(markOf).filter(Boolean);
  const isSettled = !undecidedIn(video).length && (data.has_threshold ? isChecked(video) : labels.length);
  return isSettled ? (labels.length ? labels : [""]).map((label) => [label]) : [["unknown"]];
}

function cell(value) {
  if (typeof value === "number") return String(+value.toFixed(6));
  const text = /^'*\s*[-=+@\t\r]/.test(value) ? `'${value}` : value;  // which a spreadsheet would otherwise run
  return /[",\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

export function correctedTable() {
  const videos = data.videos.filter((video) => !video.failed);
  const regions = videos.some((video) => video.region) ? ["region"] : [];
  const lines = videos.flatMap((video) => (data.is_timed ? timedRows : wholeVideoRows)(video).map((row) =>
    [video.file, ...row, ...regions.map(() => (video.region ?? []).join())].map(cell).join()));
  return `\ufeff${[["video", ...(data.is_timed ? ["start", "end"] : []), "label", ...regions].join(), ...new Set(lines)].join("\n")}\n`;
}
