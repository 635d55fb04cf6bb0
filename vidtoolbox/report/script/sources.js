// Getting a video to play at a moment, from the disk, from any server, or from `vidtoolbox view`.

import { data } from "state";

const MOST_FETCHED_BYTES = 500e6;
const MOST_CONVERTED_SECONDS = 30;
const fetched = { source: "", url: "" };
let firstTime = 0;  // of the player's clock, for the file that it holds

/** Resolves to whether the browser can show the pictures. With sound, an unknown codec gives no error, only no width. */
function load(player, url) {
  if (player.getAttribute("src") === url && player.readyState) return Promise.resolve(player.videoWidth > 0);
  return new Promise((resolve) => {
    player.onloadedmetadata = () => {
      firstTime = player.currentTime;
      resolve(player.videoWidth > 0);
    };
    player.onerror = () => resolve(false);
    player.src = url;
  });
}

const canSeek = (player) => player.seekable.length > 0 && player.seekable.end(0) > 0;

/** A server that ignores Range requests allows no seeking, so the whole file is taken first. */
async function wholeFile(source) {
  if (fetched.source !== source) {
    const response = await fetch(source);
    if (+response.headers.get("Content-Length") > MOST_FETCHED_BYTES) {
      await response.body.cancel();
      throw new Error("too large");
    }
    URL.revokeObjectURL(fetched.url);
    Object.assign(fetched, { source, url: URL.createObjectURL(await response.blob()) });
  }
  return fetched.url;
}

function failure(video, cause) {
  const path = new URL(video.source, location.href).pathname;
  let shown = path;
  try {
    shown = decodeURIComponent(path);
  } catch {
    // A name that is not UTF-8 stays encoded.
  }
  return new Error(`${shown} ${cause} Run “vidtoolbox view” on this page to play it, with --videos DIR if it has moved.`);
}

/** Loads the video, and resolves to the player's time at the video's time 0. `isWhole` is false for a converted stretch. */
export async function open(player, video, start, end) {
  const direct = data.is_served && !/^https?:/.test(video.source) ? `video/${video.number}` : video.source;
  // Browsers disagree on where the clock of a file with a late start begins. A converted stretch has none.
  const mustConvert = video.obstacle || (data.is_served && (video.late_start || video.region));
  if (!mustConvert && (await load(player, fetched.source === direct ? fetched.url : direct))) {
    if (!canSeek(player)) {
      const url = await wholeFile(direct).catch(() => "");
      if (!(url && (await load(player, url)))) throw failure(video, "comes from a server that allows no seeking.");
    }
    const [ofFile, ofPictures] = video.late_start ?? [0, 0];
    const keepsFileClock = player.duration > video.file_seconds + ofFile / 2 || firstTime > ofFile / 2;
    const zero = ofPictures - (keepsFileClock ? 0 : ofFile);
    if (ofFile && zero + end > player.duration + 1.1) throw failure(video, `has a clock that starts at ${ofFile} s, and this browser cannot reach its end.`);
    return { zero, isWhole: true };
  }
  if (!data.is_served) {
    const hasOpened = !video.obstacle && player.readyState > 0;
    const cause = hasOpened ? `is in ${video.codec}, which this browser cannot show.` : `has moved, or this browser cannot show ${video.codec}.`;
    throw failure(video, video.obstacle ? `${video.obstacle}, which browsers cannot play.` : cause);
  }
  const url = `clip/${video.number}?start=${start}&end=${Math.min(end, start + MOST_CONVERTED_SECONDS)}`;
  if (!(await load(player, url))) throw new Error(await fetch(url).then((response) => response.text(), () => "“vidtoolbox view” has stopped. Run it again."));
  return { zero: -start, isWhole: false };
}
