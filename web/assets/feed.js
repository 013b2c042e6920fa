// Shows a feed's lines in the player.

import { element, setVisible } from "./dom.js";

const keptLines = 1000;

const log = element("feed", HTMLElement);

/**
 * Appends the lines of an SSE endpoint until it refuses or signal aborts. The
 * browser itself reconnects after a cut.
 * @param {string} url
 * @param {AbortSignal} signal
 * @param {(state: "live" | "reconnecting") => void} report
 * @returns {Promise<void>}
 */
export function showFeed(url, signal, report) {
  setVisible("screen", false);
  setVisible("feed", true);
  return new Promise((resolve) => {
    const source = new EventSource(url);
    const stop = () => {
      source.close();
      signal.removeEventListener("abort", stop);
      resolve();
    };
    signal.addEventListener("abort", stop);
    source.onopen = () => report("live");
    source.onmessage = ({ data }) => append(data);
    source.onerror = () => (source.readyState === EventSource.CLOSED ? stop() : report("reconnecting"));
  });
}

/** @type {string[]} */
let waiting = [];

/**
 * Lines are drawn in batches, so that a fast feed costs few layouts.
 * @param {string} line
 */
function append(line) {
  if (waiting.push(line) === 1) setTimeout(draw, 30);
}

/** Follows the end of the log, unless the reader has scrolled back. */
function draw() {
  const following = log.scrollHeight - log.scrollTop - log.clientHeight < 40;
  for (const line of waiting.slice(-keptLines)) {
    log.appendChild(document.createElement("div")).textContent = line;
  }
  waiting = [];
  while (log.childElementCount > keptLines) log.firstElementChild?.remove();
  if (following) log.scrollTop = log.scrollHeight;
}
