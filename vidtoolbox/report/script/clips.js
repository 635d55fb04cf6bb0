// Cards that play a clip: the worst mistakes, and all the clips behind a number.

import { button, element, note, section, swatch } from "dom";
import { select } from "selection";
import { data, follow, kindOf, mistakesIn } from "state";
import { KINDS, counted, place } from "words";

const WORST = 12;
const AT_A_TIME = 120;

function card(item) {
  const kind = kindOf(item) || "found";
  const label = kind === "wrong label" ? `${item.aim.label} taken for ${item.label}` : item.label;
  const score = item.score === undefined ? "" : ` (${item.score.toFixed(2)})`;
  return element("button", { onclick: () => select(item) },
    item.picture ? element("img", { src: item.picture, alt: "" }) : "", swatch(KINDS[kind][0]), `${kind}: ${label}${score}`,
    element("small", {}, item.video.name, data.is_timed ? `, ${place(item)}` : ""));
}

export function showWorst() {
  const body = section("Worst mistakes", true);
  follow(() => {
    const mistakes = data.videos.flatMap(mistakesIn);
    const wrong = mistakes.filter((item) => item.kind).sort((a, b) => b.score - a.score);
    const missed = mistakes.filter((item) => !item.kind).sort((a, b) => a.foundFrom - b.foundFrom);
    missed.length = Math.min(missed.length, Math.max(WORST / 3, WORST - wrong.length));
    const cards = [...wrong.slice(0, WORST - missed.length), ...missed].map(card);
    body.replaceChildren(cards.length ? element("div", { class: "cards", id: "worst" }, cards) : note("There are none."));
  });
}

/** @type {{title: string, items: () => any[]} | null} */
let listed = null;
let list;

function drawList(limit = AT_A_TIME) {
  list.parentNode.hidden = !listed;
  if (!listed) return;
  const items = listed.items();
  list.replaceChildren(note(`${listed.title}: ${counted(items.length, "clips")}.`),
    element("div", { class: "cards", id: "clips" }, items.slice(0, limit).map(card)),
    items.length > limit ? button("Show more", () => drawList(4 * limit)) : "");
}

export function showClipList() {
  list = section("The clips behind the number", true);
  follow(drawList);
}

/** A count that lists its clips when it is clicked. `items` is asked again when the threshold moves. */
export function countOf(title, items, count = items().length) {
  const show = () => {
    listed = { title, items };
    drawList();
    list.parentNode.scrollIntoView({ block: "nearest" });
  };
  return count ? button(count, show, { class: "count", title }) : "0";
}
