// Puts the page together, and gives it its keys.

import { showPrecisionAndRecall, showTraining } from "charts";
import { showClipList, showWorst } from "clips";
import { CORRECTING_KEYS, showCorrecting } from "correcting";
import { showHeadline } from "headline";
import { select, selected } from "selection";
import { data, hasTruth } from "state";
import { showClasses, showConfusion, showErrors } from "tables";
import { zoom } from "timeline";
import { showVideos, step } from "videos";

showHeadline();
if (hasTruth) {
  showClasses();
  if (!data.has_threshold) showConfusion();
  if (data.errors) showErrors();
  showClipList();
  showWorst();
  if (data.has_threshold) showPrecisionAndRecall();
  showTraining();
} else {
  showCorrecting();
}
showVideos();

const zoomBy = (factor) => () => selected && zoom(selected.video, factor);
const KEYS = {
  n: () => step(1), p: () => step(-1), "+": zoomBy(1 / 3), "=": zoomBy(1 / 3), "-": zoomBy(3), escape: () => select(null),
  ...(hasTruth ? {} : CORRECTING_KEYS),
};

document.onkeydown = (/** @type {any} */ event) => {
  const key = event.key.toLowerCase();
  const isTyping = event.target.matches("input:not([type=range], [type=checkbox]), select") && key !== "escape";
  if (isTyping || event.ctrlKey || event.metaKey || event.altKey || !Object.hasOwn(KEYS, key)) return;
  event.preventDefault();
  KEYS[key]();
};
