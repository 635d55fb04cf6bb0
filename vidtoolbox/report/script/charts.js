// Line charts: precision against recall, and the course of training.

import { element, legend, note, section, seriesColour } from "dom";
import { data, follow, isWrong, shown, truths } from "state";

function chart(series, xLabel, xMax, yMax, dot = null) {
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
  if (dot) picture.append(element("circle", { cx: x(dot[0]), cy: y(dot[1]), r: 5, fill: "var(--ink)" }));
  return element("div", {}, picture, legend(series.map(([name], number) => [name, seriesColour(number)])));
}

export function showPrecisionAndRecall() {
  const judged = data.videos.flatMap((video) => video.found).filter((item) => item.kind !== "ignored");
  let found = 0;
  const points = judged.sort((a, b) => b.score - a.score).flatMap((item, rank) =>
    isWrong(item) ? [] : [[found / truths.length, rank ? found / rank : 1], [++found / truths.length, found / (rank + 1)]]);
  const thinned = points.filter((_, number) => number % Math.ceil(points.length / 400) === 0);
  const body = section("Precision against recall");
  follow(() => {
    const now = shown().filter((item) => item.kind !== "ignored");
    const right = now.length - now.filter(isWrong).length;
    body.replaceChildren(chart([["precision", thinned]], "recall", 1, 1, now.length ? [right / truths.length, right / now.length] : null),
      note("The dot is the present threshold. A lower one finds more, and is right less often."));
  });
}

export function showTraining() {
  const series = (keep) => Object.entries(data.history).filter(([name, points]) => keep(name) && points.length);
  const losses = series((name) => name.startsWith("loss"));
  const scores = series((name) => ["top1", "mean_class_accuracy", "average_mAP", "mAP@0.5", "frame_accuracy"].includes(name));
  const most = (axis) => Math.max(...losses.flatMap(([, points]) => points.map((point) => point[axis])), 1e-9);
  if (!losses.length) return;
  section("Training").append(chart(losses, "iteration", most(0), most(1)), scores.length ? chart(scores, "iteration", most(0), 1) : "",
    note("The loss is the model's error on its training samples. It should fall, and then level off."));
}
