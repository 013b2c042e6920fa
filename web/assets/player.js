// The player page: keeps a stream or a feed on screen for as long as the page is open.

import { element, setBadge, setText, setVisible } from "./dom.js";
import { showFeed } from "./feed.js";
import { Refusal } from "./session.js";
import { playStream } from "./stream.js";
import { backOff } from "./wait.js";

const { whep = "", feed: lines = "" } = element("player", HTMLElement).dataset;

const eagerSeconds = 300;

const wording = {
  live: ["Live", ""],
  waiting: ["Waiting", "Nothing is being sent right now. It will start by itself."],
  ended: ["Ended", "This has ended. It will start again by itself if the publisher resumes."],
  paused: ["Paused", ""],
  reconnecting: ["Reconnecting", "The connection is down. Trying again…"],
};

/**
 * @param {keyof typeof wording} state
 * @param {string} [cause] the server's own, in place of the usual words
 */
function show(state, cause) {
  const [badge, detail] = wording[state];
  setBadge(badge, state === "live" ? "live" : "");
  setText("detail", cause ? `${cause[0].toUpperCase()}${cause.slice(1)}.` : detail);
}

/** @param {string} cause */
function giveUp(cause) {
  setBadge("Unavailable");
  setVisible("screen", true); // The cause stands there, and a feed has hidden it.
  setText("detail", `This cannot be played: ${cause}`);
}

/** @param {AbortSignal} signal */
async function watch(signal) {
  // A link may say that this is a feed. Otherwise WHEP tells us, by answering 415.
  let feed = location.hash === "#feed";
  let failures = 0;
  let liveAt = -Infinity;
  /** @type {typeof show} */
  const report = (state) => {
    if (state === "live") [failures, liveAt] = [0, performance.now()];
    show(state);
  };
  while (!signal.aborted) {
    let retryAfter = 0;
    try {
      if (feed) {
        await showFeed(lines, signal, report);
        show("reconnecting");
      } else if (window.RTCPeerConnection) {
        await playStream(whep, signal, report);
        show("reconnecting");
      } else {
        return giveUp("this browser has WebRTC turned off");
      }
    } catch (error) {
      const refusal = error instanceof Refusal ? error : undefined;
      if (refusal?.status === 415) {
        feed = !feed; // A name may also come back as the other kind.
        continue;
      }
      if (refusal?.status === 404) return giveUp("the link has expired, or was revoked");
      if (refusal?.final) return giveUp(refusal.message);
      retryAfter = refusal?.retryAfter ?? 0;
      if (refusal?.status === 503 && refusal.message.includes("data budget")) {
        setVisible("screen", true); // The reason stands there, and a feed has hidden it.
        show("paused", refusal.message);
      } else if (refusal?.status !== 409) show("reconnecting", refusal?.status === 503 ? refusal.message : "");
      else if (refusal.message.includes("out of reach")) show("waiting", refusal.message);
      else show(liveAt > 0 ? "ended" : "waiting");
    }
    // What was live a while ago is likely to be back soon.
    await backOff(performance.now() - liveAt < eagerSeconds * 1000 ? 0 : failures++, signal, retryAfter);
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
