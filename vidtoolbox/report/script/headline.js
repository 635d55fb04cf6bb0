// The top of the page: what the model does in plain words, the threshold, and what the page rests on.

import { button, element, note } from "dom";
import { data, follow, hasTruth, isMissed, isWrong, setThreshold, shown, threshold, truths } from "state";
import { counted, percent } from "words";

function verdict() {
  const candidates = shown();
  if (!hasTruth) return `${counted(candidates.length, data.cases)} in ${counted(data.videos.filter((v) => !v.failed).length, "videos")}`;
  const [found, wrong] = [truths.filter((item) => !isMissed(item)).length, candidates.filter(isWrong).length];
  if (!data.has_threshold) return `It gives ${found} of ${counted(truths.length, "videos")} the right label (${percent(found, truths.length)}).`;
  const hourly = (3600 * wrong) / data.seconds;
  const rate = data.seconds && wrong ? `, or ${hourly.toFixed(hourly < 10 ? 1 : 0)} an hour` : "";
  return `It finds ${found} of ${counted(truths.length, data.cases)}, with ${counted(wrong, "false alarms")}${rate}.`;
}

function thresholdControls() {
  const set = (event) => event.target.value !== "" && setThreshold(Math.min(Math.max(+event.target.value, data.floor), 1));
  const slider = element("input", { id: "threshold", type: "range", min: 0, max: 1, step: "any", oninput: set });
  const typed = element("input", { type: "number", min: 0, max: 1, step: 0.01, "aria-label": "Threshold", onchange: set });
  typed.onkeydown = (event) => event.key === "Enter" && typed.blur();
  const reset = button(`Back to ${data.threshold}`, () => setThreshold(data.threshold));
  follow(() => {
    [slider.value, typed.value] = [threshold, +threshold.toFixed(4)];
    reset.disabled = threshold === data.threshold;
  });
  return element("div", { class: "controls" }, element("label", { for: "threshold" }, "Show scores from"), slider, typed, reset);
}

export function showHeadline() {
  const lead = element("strong", { id: "verdict" });
  follow(() => (lead.textContent = verdict()));
  const failures = data.videos.filter((video) => video.failed).map((video) => `${video.name} could not be read: ${video.failed.replace(`${video.name}: `, "\n").split("\n").at(-1)}`);
  const facts = [...data.facts, ...failures].map((text) => element("li", {}, text));
  document.title = data.title;
  document.querySelector("main").append(
    element("header", {}, element("h1", {}, data.title), element("ul", { id: "facts" }, facts)),
    element("section", { class: "wide", id: "lead" }, lead, data.has_threshold ? thresholdControls() : ""));
  if (!hasTruth) return;
  const figures = data.scores.map(([name, value, meaning]) =>
    element("div", { class: "figure" }, element("small", {}, name), element("b", {}, value), note(meaning)));
  document.querySelector("main").append(element("div", { class: "figures wide" }, figures));
}
