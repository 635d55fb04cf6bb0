// The list of videos: filtering, ordering, paging, and stepping from one result to the next.

import { button, element, legend, note, section } from "dom";
import { onSelect, select, selected } from "selection";
import { data, follow, hasTruth, isMissed, mistakesIn, shownIn } from "state";
import { bringIntoView, timeline } from "timeline";
import { KINDS, byName } from "words";

const PAGE_SIZE = 20;
const ORDERS = {
  ...(hasTruth ? { "Most mistakes first": (video) => -mistakesIn(video).length } : {}),
  ...(data.is_ranked ? { "Best first": (video) => -(video.found[0]?.score ?? 0) } : {}),
  "By name": () => 0,
};
const named = [...data.videos].sort((a, b) => byName(a.name, b.name));
const search = element("input", { type: "search", placeholder: "Filter by name or label", "aria-label": "Filter", oninput: () => turnTo(0) });
const order = element("select", { "aria-label": "Order", onchange: () => turnTo(0) }, Object.keys(ORDERS).map((text) => element("option", {}, text)));
const [back, on] = [button("Previous", () => turnTo(page - 1)), button("Next", () => turnTo(page + 1))];
const [count, list] = [element("small", { id: "count" }), element("div")];
let page = 0;

function listed() {
  const has = (text) => text.toLowerCase().includes(search.value.toLowerCase());
  const kept = named.filter((video) => has(video.name) || [...video.truth, ...shownIn(video)].some((item) => has(item.label)));
  return kept.map((video) => [ORDERS[order.value](video), video]).sort((a, b) => a[0] - b[0]).map(([, video]) => video);
}

function turnTo(number) {
  const videos = listed();
  page = Math.min(number, Math.max(Math.ceil(videos.length / PAGE_SIZE) - 1, 0));
  const own = videos.slice(page * PAGE_SIZE, (page + 1) * PAGE_SIZE);
  list.replaceChildren(...own.map(timeline));
  count.textContent = videos.length ? `${page * PAGE_SIZE + 1}–${page * PAGE_SIZE + own.length} of ${videos.length}` : "none";
  [back.disabled, on.disabled] = [page === 0, (page + 1) * PAGE_SIZE >= videos.length];
}

/** Selects the next or the previous detection or missed label, in the order of the list. */
export function step(direction) {
  const itemsOf = (video) => new Set([...shownIn(video), ...(data.has_threshold ? video.truth.filter(isMissed) : []),
    ...(selected?.video === video ? [selected] : [])]);
  const items = listed().flatMap((video) => [...itemsOf(video)].sort((a, b) => a.start - b.start));
  if (order.value === "Best first") items.sort((a, b) => b.score - a.score);
  const next = selected ? items[items.indexOf(selected) + direction] : items.at(direction > 0 ? 0 : -1);
  if (!next) return;
  select(next);
  next.video.row.scrollIntoView({ block: "nearest" });
}

export function showVideos() {
  const kinds = Object.entries(KINDS).filter(([kind]) => kind === "missed" || data.videos.some((video) => video.found.some((item) => item.kind === kind)));
  section("Videos", true).append(
    note("Click to play. N and P go to the next and the previous result, + and − zoom, and Escape closes the player."),
    element("div", { class: "controls" }, search, order, back, count, on), hasTruth ? legend(kinds.map(([kind, [colour]]) => [kind, colour])) : "", list);
  follow(() => turnTo(page));
  onSelect((item) => {
    if (item?.label) bringIntoView(item);
    const place = item ? listed().indexOf(item.video) : -1;
    turnTo(place < 0 ? page : Math.floor(place / PAGE_SIZE));
  });
}
