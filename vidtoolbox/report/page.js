"use strict";
const data = JSON.parse(document.getElementById("data").textContent);
const main = document.querySelector("main");
const PAGE_SIZE = 20;
const KIND_COLOURS = {
  hit: "#23865a", duplicate: "#7a5cc4", "wrong label": "#c9402f", "poor boundaries": "#b87400",
  background: "#a8447e", missed: "#5b6474", ignored: "#8a93a3",
};

// Children are nodes or plain text, so nothing from the data is ever parsed as markup.
function element(tag, attributes = {}, ...children) {
  const isShape = ["svg", "line", "polyline", "polygon", "circle", "text"].includes(tag);
  const node = isShape ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node[name] = value;
    else node.setAttribute(name, value);
  }
  for (const child of children.flat()) node.append(child);
  return node;
}

const share = (value) => (typeof value === "number" ? value.toFixed(3) : "–");
const seriesColour = (number) => `hsl(${(215 + number * 137.5) % 360} 58% 44%)`;
const swatch = (colour) => element("i", { class: "swatch", style: `background:${colour}` });
const legend = (entries) => element("div", { class: "legend" }, entries.map(([name, c]) => element("span", {}, swatch(c), name)));
const note = (text) => element("p", {}, text);
const clock = (time) => `${Math.floor(time / 60)}:${(time % 60).toFixed(1).padStart(4, "0")}`;

function section(title, children, wide = false) {
  main.append(element("section", { class: wide ? "wide" : "" }, element("h2", {}, title), children));
}

function table(headings, rows, shade = () => 0) {
  const cell = (value, row, column) =>
    element("td", { style: `background:rgb(60 120 220 / ${0.55 * shade(row, column)})` }, value);
  return element("div", { class: "scroll" }, element("table", {},
    element("thead", {}, element("tr", {}, headings.map((text) => element("th", {}, text)))),
    element("tbody", {}, rows.map((values, row) => element("tr", {}, values.map((value, column) => cell(value, row, column)))))));
}

function chart(series, xLabel, xMax, yMax) {
  const [width, height, left, bottom] = [540, 190, 42, 32];
  const x = (value) => left + (value / xMax) * (width - left - 16);
  const y = (value) => height - bottom - (Math.min(value, yMax) / yMax) * (height - bottom - 8);
  const tick = (value) => String(value >= 100 ? Math.round(value) : +value.toPrecision(2));
  const picture = element("svg", { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": `By ${xLabel}` });
  for (const part of [0, 0.25, 0.5, 0.75, 1]) {
    picture.append(
      element("line", { x1: left, x2: x(xMax), y1: y(part * yMax), y2: y(part * yMax), stroke: "var(--line)" }),
      element("text", { x: left - 6, y: y(part * yMax) + 4, "text-anchor": "end" }, tick(part * yMax)),
      element("text", { x: x(part * xMax), y: height - bottom + 14, "text-anchor": "middle" }, tick(part * xMax)));
  }
  picture.append(element("text", { x: x(xMax / 2), y: height - 3, "text-anchor": "middle" }, xLabel));
  series.forEach(([, points], number) => {
    const colour = seriesColour(number);
    const line = points.map(([a, b]) => `${x(a)},${y(b)}`).join(" ");
    picture.append(element("polyline", { points: line, fill: "none", stroke: colour, "stroke-width": 1.8 }));
    if (points.length < 4) for (const [a, b] of points) picture.append(element("circle", { cx: x(a), cy: y(b), r: 3, fill: colour }));
  });
  return element("div", {}, picture, legend(series.map(([name], number) => [name, seriesColour(number)])));
}

function showScores(metrics) {
  const figures = Object.entries(metrics).filter(([name, value]) => typeof value === "number" && name !== "videos");
  if (metrics.mAP?.["0.5"] !== undefined) figures.splice(1, 0, ["mAP at tIoU 0.5", metrics.mAP["0.5"]]);
  main.append(element("div", { class: "figures wide" }, figures.map(([name, value]) =>
    element("div", { class: "figure" }, element("small", {}, name.replaceAll("_", " ")), element("b", {}, share(value))))));
  const classes = Object.entries(metrics.per_class ?? {}).map(([name, v]) => [name, metrics.mAP ? Object.values(v) : [v]]);
  const headings = metrics.mAP ? Object.keys(classes[0][1]).map((n) => `AP ${Object.keys(metrics.mAP)[n]}`) : ["Accuracy"];
  section("Scores by class", table(["Class", ...headings], classes.map(([name, values]) => [name, ...values.map(share)]),
    (row, column) => (column ? classes[row][1][column - 1] : 0)));
}

function showConfusion({ classes, counts }) {
  if (classes.length > 40) {
    const pairs = counts.flatMap((row, i) => row.flatMap((count, j) => (i !== j && count ? [[classes[i], classes[j], count]] : [])));
    pairs.sort((a, b) => b[2] - a[2]);
    return section("Commonest confusions", table(["Truth", "Taken for", "Videos"], pairs.slice(0, 200)));
  }
  const totals = counts.map((row) => row.reduce((a, b) => a + b, 0) || 1);
  section("Confusion matrix", table(["Truth ↓ taken for →", ...classes], counts.map((row, i) => [classes[i], ...row]),
    (row, column) => (column ? counts[row][column - 1] / totals[row] : 0)), classes.length > 8);
}

function showErrors({ tiou, mAP, length_cuts: cuts, rows }) {
  const lengths = [...cuts.map((cut) => `≤ ${cut} s`), `> ${cuts.at(-1)} s`];
  const shown = data.min_score ? `from the model's threshold of ${data.min_score} up` : "each class's best, as many as it has actions";
  section(`Errors at tIoU ${tiou}, by action length`, [
    table(["", ...lengths, "mAP if mended"], rows.map(({ kind, counts, gain }) =>
      [element("span", {}, swatch(KIND_COLOURS[kind]), kind), ...counts, kind === "hit" ? "" : `+${share(Math.max(gain, 0))}`])),
    note(`Counts are of the detections shown: ${shown}. Each gain is over ${share(mAP)}, on all detections; they do not add up.`)]);
}

function showTraining(history) {
  const series = (keep) => Object.entries(history).filter(([name, points]) => keep(name) && points.length);
  const losses = series((name) => name.startsWith("loss"));
  const scores = series((name) => ["top1", "mean_class_accuracy", "average_mAP", "mAP@0.5"].includes(name));
  const most = (list, axis) => Math.max(...list.flatMap(([, points]) => points.map((point) => point[axis])), 1e-9);
  if (!losses.length) return;
  section("Training", [chart(losses, "iteration", most(losses, 0), most(losses, 1)),
    scores.length ? chart(scores, "iteration", most(losses, 0), 1) : ""]);
}

const player = document.querySelector("#player video");
let playing = null;

function play(video, time) {
  document.getElementById("player").hidden = false;
  document.getElementById("playing").textContent = video.name;
  if (playing !== video) {
    document.getElementById("unplayable").hidden = true;
    playing = video;
    player.src = video.source;
  }
  const start = () => {
    player.currentTime = time;
    player.play().catch(() => {});  // a file that cannot play is reported by its error event
  };
  if (player.readyState) start();
  else player.onloadedmetadata = start;
}

player.onerror = () => (document.getElementById("unplayable").hidden = false);
player.ontimeupdate = () => {
  for (const row of document.querySelectorAll(".video")) {
    row.classList.toggle("playing", row.video === playing);
    row.style.setProperty("--at", `${(100 * player.currentTime) / playing.duration}%`);
  }
};
document.getElementById("close").onclick = () => {
  player.pause();
  document.getElementById("player").hidden = true;
};

const labelColours = new Map();
function labelColour(label) {
  if (!labelColours.has(label)) labelColours.set(label, seriesColour(labelColours.size));
  return labelColours.get(label);
}

function lane(video, title, children, rows = 1) {
  const seek = (event) => {
    const box = event.currentTarget.getBoundingClientRect();
    play(video, ((event.clientX - box.left) / box.width) * video.duration);
  };
  return element("div", { class: "lane" }, element("small", {}, title),
    element("div", { class: "track", style: `height:${Math.max(rows * 20, 22)}px`, onclick: seek }, children));
}

function barLane(video, title, bars) {
  const freeFrom = [];  // bars that overlap go to further rows
  const nodes = [...bars].sort((a, b) => a[1] - b[1]).map(([label, start, end, score, kind]) => {
    let row = freeFrom.findIndex((time) => time <= start);
    if (row < 0) row = freeFrom.length;
    freeFrom[row] = end;
    const colour = KIND_COLOURS[kind] ?? (video.truth ? "#2864c8" : labelColour(label));
    const text = score === null ? label : `${label} ${score.toFixed(2)}`;
    const place = `top:${row * 20}px;left:${(100 * start) / video.duration}%;width:${(100 * (end - start)) / video.duration}%`;
    const seek = (event) => {
      event.stopPropagation();
      play(video, start);
    };
    return element("button", { class: "bar", style: `${place};background:${colour}`, onclick: seek,
      title: `${text}, ${clock(start)} to ${clock(end)}${kind ? `: ${kind}` : ""}` }, text);
  });
  return lane(video, title, nodes, freeFrom.length);
}

function timeline(video, minScore) {
  const facts = video.failed ? "could not be read" : clock(video.duration) + (video.mistakes ? `, ${video.mistakes} wrong or missed` : "");
  const row = element("div", { class: "video" }, element("h3", {}, video.name, element("small", {}, facts)));
  row.video = video;
  if (video.failed) return row;
  if (video.truth) row.append(barLane(video, "truth", video.truth));
  row.append(barLane(video, "predicted", video.found.filter((bar) => bar[3] >= minScore)));
  if (video.actionness) {
    const count = video.actionness.length;
    const points = video.actionness.map((value, n) => `${n},${100 - value} ${n + 1},${100 - value}`).join(" ");
    row.append(lane(video, "actionness", element("svg", { viewBox: `0 0 ${count} 100`, preserveAspectRatio: "none" },
      element("polygon", { points: `0,100 ${points} ${count},100`, fill: "var(--accent)", opacity: 0.45 }))));
  }
  return row;
}

function showVideos(videos) {
  let page = 0;
  const restart = () => turn(-page);
  const search = element("input", { type: "search", placeholder: "Filter by name or label", "aria-label": "Filter", oninput: restart });
  const order = element("select", { "aria-label": "Order", onchange: restart },
    [...(data.metrics ? ["Most mistakes first"] : []), "By name"].map((text) => element("option", {}, text)));
  const slider = element("input", { type: "range", min: 0, max: 1, step: 0.01, value: 0, oninput: () => turn(0) });
  const [back, on] = [["Previous", -1], ["Next", 1]].map(([text, step]) => element("button", { onclick: () => turn(step) }, text));
  const [count, least, list] = [element("small", { id: "count" }), element("small"), element("div")];

  function turn(step) {
    page += step;
    const has = (text) => text.toLowerCase().includes(search.value.toLowerCase());
    const kept = videos.filter((v) => has(v.name) || [...(v.truth ?? []), ...v.found].some((bar) => has(bar[0])));
    if (order.value === "By name") kept.sort((a, b) => (a.name < b.name ? -1 : 1));
    else kept.sort((a, b) => b.mistakes - a.mistakes);
    const shown = kept.slice(page * PAGE_SIZE, (page + 1) * PAGE_SIZE);
    list.replaceChildren(...shown.map((video) => timeline(video, +slider.value)));
    count.textContent = kept.length ? `${page * PAGE_SIZE + 1}–${page * PAGE_SIZE + shown.length} of ${kept.length}` : "none";
    least.textContent = `score ≥ ${(+slider.value).toFixed(2)}`;
    [back.disabled, on.disabled] = [page === 0, (page + 1) * PAGE_SIZE >= kept.length];
  }

  const controls = element("div", { class: "controls" }, search, element("label", {}, least, " ", slider), order, back, count, on);
  const kinds = Object.entries(KIND_COLOURS).filter(([kind]) => (data.errors ? kind !== "ignored" : ["hit", "wrong label"].includes(kind)));
  section("Videos: click to play from there", [controls, data.metrics ? legend(kinds) : "", list], true);
  turn(0);
}

function showWorst(worst) {
  section("Worst mistakes", element("div", { class: "worst" }, worst.map(({ video, start, kind, caption, picture }) =>
    element("button", { onclick: () => play(data.videos[video], start) },
      picture ? element("img", { src: picture, alt: "" }) : "", swatch(KIND_COLOURS[kind]), `${kind}: ${caption}`,
      element("small", {}, `${data.videos[video].name} at ${clock(start)}`)))), true);
}

document.title = data.title;
main.append(element("header", {}, element("h1", {}, data.title), note(data.subtitle)));
if (data.metrics) showScores(data.metrics);
if (data.metrics?.confusion_matrix) showConfusion(data.metrics.confusion_matrix);
if (data.errors) showErrors(data.errors);
if (data.curves) {
  const steps = (points) => points.flatMap(([recall, precision], n) => [[n ? points[n - 1][0] : 0, precision], [recall, precision]]);
  section(`Precision against recall at tIoU ${data.errors.tiou}`,
    chart(Object.entries(data.curves).map(([name, points]) => [name, steps(points)]), "recall", 1, 1));
}
if (data.history) showTraining(data.history);
if (data.worst?.length) showWorst(data.worst);
showVideos(data.videos);
