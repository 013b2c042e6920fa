// Keeps a camera or a screen published by WHIP.

import { Refusal, Session } from "./session.js";
import { backOff } from "./wait.js";

/**
 * These are the most that the browser sends; it sends less when the
 * uplink is short. The forms name their sums.
 * @typedef {{height: number, frameRate: number, videoBits: number, audioBits: number}} Quality
 * @type {Record<string, Quality>}
 */
export const qualities = {
  low: { height: 240, frameRate: 15, videoBits: 180_000, audioBits: 20_000 },
  medium: { height: 360, frameRate: 24, videoBits: 568_000, audioBits: 32_000 },
  high: { height: 720, frameRate: 30, videoBits: 1_450_000, audioBits: 50_000 },
};

/** @param {Quality} quality */
export const pictureOf = ({ height, frameRate }) => ({ height, width: Math.round((height * 8) / 9) * 2, frameRate });

/**
 * @typedef {object} Sending
 * @property {string} url
 * @property {string} [againURL] takes the place of url once a session has been accepted
 * @property {Record<string, string>} headers
 * @property {MediaStream} media
 * @property {Quality} quality
 * @property {(live: boolean) => void} report
 * @property {(session: Session) => void} [began] is given each new session
 */

/**
 * Publishes until signal aborts, with a new session whenever one is lost.
 * @param {Sending} sending
 * @param {AbortSignal} signal
 * @throws {Refusal} if asking again is of no use
 */
export async function keepSending({ url, againURL = url, headers, media, quality, report, began }, signal) {
  let wasLive = false;
  let failures = 0;
  while (!signal.aborted) {
    const session = new Session(signal, headers);
    const { peer } = session;
    const ended = new Promise((resolve) => session.ended.addEventListener("abort", resolve));
    try {
      for (const track of media.getTracks()) {
        const maxBitrate = track.kind === "video" ? quality.videoBits : quality.audioBits;
        peer.addTransceiver(track, { direction: "sendonly", streams: [media], sendEncodings: [{ maxBitrate }] });
      }
      peer.addEventListener("connectionstatechange", () => {
        if (peer.connectionState === "connected") [wasLive, failures] = [true, 0];
        if (peer.connectionState !== "connecting") report(peer.connectionState === "connected");
      });
      began?.(session);
      await Promise.race([session.open(url).then(() => (url = againURL)), ended]);
      await ended;
    } catch (error) {
      // After a cut, 409 is only our own last session, which has yet to time out.
      if (error instanceof Refusal && (error.final || (error.status === 409 && !wasLive))) throw error;
    } finally {
      session.close();
    }
    report(false);
    await backOff(failures++, signal);
  }
}
