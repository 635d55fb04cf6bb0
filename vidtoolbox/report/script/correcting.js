// The controls for accepting, rejecting and relabelling detections.

import { button, element, note, section } from "dom";
import { correctedTable, isKept, mark, markOf } from "marks";
import { panel } from "player";
import { onSelect, select, selected } from "selection";
import { data, follow, shown } from "state";
import { step } from "videos";

const typed = element("input", { id: "relabel", list: "classes", placeholder: "Other label (L)", "aria-label": "Other label" });
const canMark = () => selected?.score !== undefined;

const decidedLately = [];

function decide(label) {
  if (!canMark()) return;
  mark(selected, label);
  decidedLately.push(selected);
  step(1);
}

/** Takes back the decision on the selected result, or else the latest one. */
function undo() {
  const item = canMark() && markOf(selected) !== undefined ? selected : decidedLately.pop();
  if (!item) return;
  mark(item, undefined);
  select(item);
}

function meaningOf(text) {
  const word = text.toLowerCase();
  return data.classes.find((name) => name.toLowerCase() === word) ?? (word === "unknown" ? undefined : word === "none" ? "" : text);
}

export const CORRECTING_KEYS = {
  a: () => decide(selected?.label),
  r: () => decide(""),
  u: undo,
  l: () => canMark() && typed.focus(),
};

function download() {
  const url = URL.createObjectURL(new Blob([correctedTable()], { type: "text/csv" }));
  element("a", { href: url, download: "corrected.csv" }).click();
  setTimeout(() => URL.revokeObjectURL(url), 60_000);
}

export function showCorrecting() {
  typed.onkeydown = (event) => {
    const label = typed.value.trim();
    if (event.key !== "Enter" || !label) return;
    typed.value = "";
    typed.blur();
    decide(meaningOf(label));
  };
  const buttons = [["Accept (A)", "a"], ["Reject (R)", "r"], ["Undo (U)", "u"]].map(([text, key]) => button(text, CORRECTING_KEYS[key]));
  const controls = element("div", { class: "controls" }, buttons, typed,
    element("datalist", { id: "classes" }, data.classes.map((name) => element("option", { value: name }))));
  panel.append(controls);
  onSelect(() => (controls.hidden = !canMark()));

  const progress = element("span", { id: "progress" });
  section("Check the results", true).append(
    note("Press N for the first result. A accepts it, R rejects it, and L gives it another label. " +
      (data.is_timed ? "What you reject is background, and all that you have not checked is unknown. " : "") + "Train on the table with ",
    element("code", {}, "--data corrected.csv --videos FOLDER"), "."),
    element("div", { class: "controls" }, button("Download the table", download, { id: "download" }), progress));
  follow(() => {
    const marks = data.videos.flatMap((video) => video.found).map(markOf);
    progress.textContent = `${marks.filter(Boolean).length} accepted, ${marks.filter((label) => label === "").length} rejected, ` +
      `${shown().filter((item) => markOf(item) === undefined).length} to go.` +
      (isKept ? "" : " This browser does not let the page keep your marks, so download them before you leave.");
  });
}
