// The player page: keeps a stream or a feed on screen for as long as the page is open.

import { element, setBadge, setText } from "./dom.js";
import { showFeed } from "./feed.js";
import { Refusal } from "./session.js";
import { playStream } from "./stream.js";
import { backOff } from "./wait.js";

const { resource } = element("player", HTMLElement).dataset;

const wording = {
  live: ["Live", ""],
  waiting: ["Waiting", "Nothing is being sent right now. It will start by itself."],
  reconnecting: ["Reconnecting", "The connection is down. Trying again…"],
};

/** @param {keyof typeof wording} state */
function show(state) {
  const [badge, detail] = wording[state];
  setBadge(badge, state === "live" ? "live" : "");
  setText("detail", detail);
}

/** @param {string} cause */
function giveUp(cause) {
  setBadge("Unavailable");
  setText("detail", `This cannot be played: ${cause}`);
}

/** @param {AbortSignal} signal */
async function watch(signal) {
  // A link may say that this is a feed. Otherwise WHEP tells us, by answering 415.
  let feed = location.hash === "#feed";
  let failures = 0;
  /** @type {typeof show} */
  const report = (state) => {
    if (state === "live") failures = 0;
    show(state);
  };
  while (!signal.aborted) {
    let retryAfter = 0;
    try {
      if (feed) {
        await showFeed(`/_/feed/${resource}`, signal, report);
        feed = false; // The name may come back as a stream.
        show("waiting");
      } else if (window.RTCPeerConnection) {
        await playStream(`/_/whep/${resource}`, signal, report);
        show("reconnecting");
      } else {
        return giveUp("this browser has WebRTC turned off");
      }
    } catch (error) {
      const refusal = error instanceof Refusal ? error : undefined;
      feed = refusal?.status === 415;
      if (feed) continue;
      if (refusal?.final) return giveUp(refusal.message);
      retryAfter = refusal?.retryAfter ?? 0;
      show(refusal?.status === 409 ? "waiting" : "reconnecting");
    }
    await backOff(failures++, signal, retryAfter);
  }
}

function watchUntilHidden() {
  const leaving = new AbortController();
  addEventListener("pagehide", () => leaving.abort(), { once: true });
  watch(leaving.signal);
}

document.body.classList.toggle("embedded", window.self !== window.top);
addEventListener("pageshow", ({ persisted }) => persisted && watchUntilHidden());
watchUntilHidden();
