// The player, beside the page and never over it. It shows the selected item, and stops at its end.

import { button, element } from "dom";
import { onSelect, select, selected } from "selection";
import { open } from "sources";
import { data, kindOf } from "state";
import { place } from "words";

const AROUND_AN_INSTANT = 1;
const player = element("video", { controls: "", playsinline: "" });
const [caption, message, outline] = [element("span", { id: "playing" }), element("p", { id: "unplayable" }), element("i", { id: "region" })];
const frame = element("div", { id: "frame" }, player, outline);
export const panel = element("aside", { hidden: "" },
  element("header", {}, caption, button("×", () => select(null), { id: "close", "aria-label": "Close the player" })), frame, message);
let [zero, stopAt] = [0, Infinity];
player.muted = true;
document.body.append(panel);

function outlineRegion(region) {
  outline.hidden = !region;
  if (!region) return;
  const [x, y, width, height] = region.map((value, number) => (100 * value) / (number % 2 ? player.videoHeight : player.videoWidth));
  outline.style.cssText = `left:${x}%;top:${y}%;width:${width}%;height:${height}%`;
}

async function play(item) {
  panel.hidden = !item;
  player.pause();
  if (!item) return;
  const score = item.score === undefined ? "" : item.score.toFixed(2);
  caption.textContent = [item.video.name, `${item.label} ${score}`.trim(), data.is_timed && place(item), kindOf(item)].filter(Boolean).join(" · ");
  const isInstant = item.start === item.end;
  const start = Math.max(item.start - (isInstant ? AROUND_AN_INSTANT : 0), 0);
  [message.textContent, stopAt] = ["", Infinity];
  try {
    const opened = await open(player, item.video, start, item.end + AROUND_AN_INSTANT);
    if (item !== selected) return;
    [zero, stopAt, frame.hidden] = [opened.zero, item.end, false];
    outlineRegion(opened.isWhole && item.video.region);
    player.currentTime = zero + start + 0.001;
    player.play().catch(() => {});  // another click has taken over
  } catch (error) {
    if (item === selected) [message.textContent, frame.hidden] = [error.message, true];
  }
}

/** On every drawn frame, since the time's own events come only four times a second. */
function keepWatch() {
  if (player.paused) return;
  const time = player.currentTime - zero;
  if (time >= stopAt && !player.seeking) {
    player.pause();
    if (selected.start === selected.end) player.currentTime = zero + stopAt + 0.001;  // it rests on an instant's own frame
    stopAt = Infinity;
  }
  document.dispatchEvent(new CustomEvent("playhead", { detail: time }));
  requestAnimationFrame(keepWatch);
}

player.onplay = keepWatch;
onSelect(play);
