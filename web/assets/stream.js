// Plays a stream in the player's video element.

import { element, setVisible } from "./dom.js";
import { Session } from "./session.js";
import { sleep } from "./wait.js";

const stalledSeconds = 4;
// The publisher may have moved to another neighbor, which only a new session finds.
const abandonedSeconds = 15;

const video = element("video", HTMLVideoElement);

/**
 * Plays a WHEP endpoint until the connection is lost or signal aborts.
 * @param {string} url
 * @param {AbortSignal} signal
 * @param {(state: "live" | "waiting") => void} report
 */
export async function playStream(url, signal, report) {
  const session = new Session(signal);
  try {
    for (const kind of ["video", "audio"]) session.peer.addTransceiver(kind, { direction: "recvonly" });
    await session.open(url);
    setVisible("feed", false);
    setVisible("screen", true);
    await follow(session, report);
  } finally {
    session.close();
    video.controls = false;
  }
}

/**
 * Attaches tracks as their packets arrive, since a video element that is given a
 * silent video track plays no sound either, and reports whether they still do.
 * @param {Session} session
 * @param {(state: "live" | "waiting") => void} report
 */
async function follow({ peer, ended }, report) {
  let attached = 0;
  let packets = 0;
  let heard = performance.now();
  while (!ended.aborted) {
    const now = await received(peer);
    if (now.tracks.length > attached) {
      attached = now.tracks.length;
      video.srcObject = new MediaStream(now.tracks);
    }
    if (now.packets > packets) heard = performance.now();
    packets = now.packets;

    const silent = (performance.now() - heard) / 1000;
    if (silent > abandonedSeconds) return;
    if (silent > stalledSeconds) {
      report("waiting");
    } else if (attached && video.readyState >= HTMLMediaElement.HAVE_CURRENT_DATA) {
      video.controls = true;
      report("live");
    }
    await sleep(video.controls ? 1 : 0.1, ended);
  }
}

/**
 * Counts the packets received, and lists the tracks that have had any.
 * @param {RTCPeerConnection} peer
 */
async function received(peer) {
  const kinds = new Set();
  let packets = 0;
  (await peer.getStats()).forEach((entry) => {
    if (entry.type !== "inbound-rtp" || !entry.packetsReceived) return;
    kinds.add(entry.kind);
    packets += entry.packetsReceived;
  });
  const tracks = peer.getReceivers().map(({ track }) => track).filter(({ kind }) => kinds.has(kind));
  return { packets, tracks };
}
