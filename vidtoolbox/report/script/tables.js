// The tables of scores: by class, by confusion and by kind of error.

import { countOf } from "clips";
import { element, note, section, swatch, table } from "dom";
import { data, follow, isMissed, isWrong, shown, truths } from "state";
import { KINDS, byName, percent, share } from "words";

const MOST_MATRIX_CLASSES = 60;

function groupedBy(items, key) {
  const groups = new Map();
  for (const item of items) {
    if (!groups.has(key(item))) groups.set(key(item), []);
    groups.get(key(item)).push(item);
  }
  return (name) => groups.get(name) ?? [];
}

export function showClasses() {
  const body = section("Scores by class, worst first", data.has_threshold);
  const truthsOf = groupedBy(truths, (item) => item.label);
  follow(() => {
    const wrongOf = groupedBy(shown().filter(isWrong), (item) => item.label);
    const counts = (name, own, wrong, isOurs) => {
      const missed = own.filter(isMissed).length;
      const found = own.length - missed;
      const cells = [name, own.length, countOf(`${name}, found`, () => own.filter((item) => !isMissed(item)), found),
        countOf(`${name}, missed`, () => own.filter(isMissed), missed),
        countOf(`${name}, wrongly given`, () => shown().filter((item) => isWrong(item) && isOurs(item)), wrong.length),
        percent(found, own.length), percent(found, found + wrong.length)];
      return { cells, f1: own.length ? (2 * found) / (own.length + found + wrong.length) : 2 };
    };
    const rows = data.classes.map((name) => counts(name, truthsOf(name), wrongOf(name), (item) => item.label === name));
    rows.sort((a, b) => a.f1 - b.f1 || byName(a.cells[0], b.cells[0]));
    rows.push(counts("All", truths, shown().filter(isWrong), () => true));
    const headings = ["Class", "Labelled", "Found", "Missed", data.has_threshold ? "False alarms" : "Wrongly given", "Recall", "Precision"];
    const precision = data.class_precision;
    body.replaceChildren(
      table([...headings, ...(precision ? ["AP"] : [])], rows.map(({ cells }, number) =>
        [...cells, ...(precision ? [number < data.classes.length ? share(precision[cells[0]]) : ""] : [])])),
      note("Recall is the share of the labelled ones that are found. Precision is the share of the model's answers that are right." +
        (precision ? " AP, the average precision, sums up all thresholds at once. 1 is best." : "")));
  });
}

export function showConfusion() {
  const answers = shown();
  const taken = groupedBy(answers, (item) => JSON.stringify([item.aim.label, item.label]));
  const clips = (truth, label) => taken(JSON.stringify([truth, label]));
  const cell = (truth, label) => countOf(`${truth} taken for ${label}`, () => clips(truth, label));
  const classes = [...data.classes].sort(byName);
  if (classes.length > MOST_MATRIX_CLASSES) {
    const firsts = answers.filter((item) => isWrong(item) && clips(item.aim.label, item.label)[0] === item);
    const pairs = firsts.map((item) => [item.aim.label, item.label]).sort((a, b) => clips(b[0], b[1]).length - clips(a[0], a[1]).length);
    section("Commonest confusions").append(table(["Truth", "Taken for", "Videos"], pairs.map(([a, b]) => [a, b, cell(a, b)])));
    return;
  }
  const ofClass = groupedBy(answers, (item) => item.aim.label);
  const rows = classes.map((truth) => [truth, ...classes.map((label) => cell(truth, label)), ofClass(truth).length]);
  const shade = (row, column) => clips(classes[row], classes[column - 1]).length / (ofClass(classes[row]).length || 1);
  section("Confusion matrix", classes.length > 5).append(
    element("div", { class: "matrix" }, table(["Truth ↓ taken for →", ...classes, "All"], rows, shade)), note("Click a number for its clips."));
}

export function showErrors() {
  const { length_cuts: cuts, gains } = data.errors;
  const lengths = [...cuts.map((cut) => `Up to ${cut} s`), `Over ${cuts.at(-1)} s`];
  const column = (item) => cuts.filter((cut) => cut < (item.aim ?? item).end - (item.aim ?? item).start).length;
  const body = section("Errors, by the length of the action", true);
  follow(() => {
    const rows = Object.entries(KINDS).map(([kind, [colour, meaning]]) => {
      const items = () => (kind === "missed" ? truths.filter(isMissed) : shown().filter((item) => item.kind === kind));
      const inColumn = groupedBy(items(), column);
      const cells = lengths.map((length, number) =>
        countOf(`${kind}, ${length.toLowerCase()}`, () => items().filter((item) => column(item) === number), inColumn(number).length));
      return [element("span", {}, swatch(colour), kind), ...cells, countOf(kind, items),
        kind in gains ? `+${share(Math.max(gains[kind], 0))}` : "", element("small", { class: "meaning" }, meaning)];
    });
    body.replaceChildren(table(["", ...lengths, "All", "mAP if mended", ""], rows),
      note("Every detection that is not “found” counts as a false alarm above. “mAP if mended” is what putting that one kind right " +
        "would add at a tIoU of 0.5, over all thresholds. The gains do not add up."));
  });
}
