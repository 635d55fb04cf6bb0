// The page's data, and the one threshold that every count, colour and card follows.

/**
 * @typedef {object} Item A label, or one of the model's candidates.
 * @property {any} video
 * @property {string} label
 * @property {number} start
 * @property {number} end
 * @property {number} [score] A candidate's.
 * @property {string} [kind] How a candidate was judged, where there are labels.
 * @property {Item} [aim] The label that a candidate finds, or comes near.
 * @property {number} [foundFrom] For a label, the score of the candidate that finds it.
 * @property {string} [picture]
 */

export const data = JSON.parse(document.getElementById("data").textContent);
export const hasTruth = Boolean(data.scores);
export let threshold = data.threshold;

data.videos.forEach((video, number) => {
  video.number = number;
  video.duration ??= 0;
  video.truth = (video.truth ?? []).map(([label, start, end, picture]) => ({ video, label, start, end, picture, foundFrom: -1 }));
  video.found = (video.found ?? []).map(([label, start, end, score, kind, aim, picture]) =>
    ({ video, label, start, end, score, kind, aim: video.truth[aim], picture }));
  for (const item of video.found) if (item.kind === "found") item.aim.foundFrom = item.score;
});

/** @type {Item[]} */
export const truths = data.videos.flatMap((video) => video.truth);

/** @returns {Item[]} */
export const shownIn = (video) => video.found.filter((item) => item.score >= threshold);
/** @returns {Item[]} */
export const shown = () => data.videos.flatMap(shownIn);
export const isMissed = (item) => item.foundFrom < threshold;
export const isWrong = (item) => item.kind !== "found" && item.kind !== "ignored";
export const kindOf = (item) => (item.score === undefined ? (isMissed(item) ? "missed" : "") : item.kind);

/** A video's wrong detections, and the labels that it misses. A wrong label is one mistake, not two. */
export function mistakesIn(video) {
  const wrong = hasTruth ? shownIn(video).filter(isWrong) : [];
  const mistaken = new Set(wrong.filter((item) => item.kind === "wrong label").map((item) => item.aim));
  return [...wrong, ...video.truth.filter((item) => isMissed(item) && !mistaken.has(item))];
}

const followers = [];

/** Runs `draw` now, and whenever the threshold or a mark changes. */
export function follow(draw) {
  followers.push(draw);
  draw();
}

export function redraw() {
  for (const draw of followers) draw();
}

export function setThreshold(value) {
  threshold = value;
  redraw();
}
