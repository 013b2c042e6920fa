// The page from which a phone goes live. Its link ends in the token.

import { openCamera } from "./camera.js";
import { element, setBadge, setBanner, setVisible } from "./dom.js";
import { sleep } from "./wait.js";
import { keepSending, pictureOf, qualities } from "./whip.js";

const form = element("camera", HTMLFormElement);
const qualityField = element("quality", HTMLSelectElement);
const preview = element("preview", HTMLVideoElement);

let stopping = new AbortController();
/** @type {MediaStream | undefined} */
let media;
/** @type {import("./session.js").Session | undefined} */
let session;
/** @type {Promise<WakeLockSentinel | void> | undefined} */
let awake;
let facingMode = "environment";
let switching = false;
/** When the link expires, by this device's clock. It is Infinity until home has said. */
let expiresAt = Infinity;

const picture = () => pictureOf(qualities[qualityField.value]);
const authorization = () => ({ Authorization: `Bearer ${/\w*/.exec(location.hash.slice(1))}` });

/** @param {unknown} error */
function complain(error) {
  const text = error instanceof Error ? error.message : String(error);
  setBanner("problem", text[0].toUpperCase() + text.slice(1));
}

/**
 * Asks home how long the link holds, unless that is known. A home that is out of reach is no error.
 * @throws {Error} if the link does not hold
 */
async function checkLink() {
  if (expiresAt === Infinity) {
    const answer = await fetch(form.dataset.link ?? "", { headers: authorization(), signal: AbortSignal.timeout(5000) })
      .then(async (response) => ({ status: response.status, text: await response.text() }))
      .catch(() => undefined);
    if (answer?.status === 403) throw new Error(answer.text);
    if (answer?.status === 200) expiresAt = Date.now() + JSON.parse(answer.text).seconds * 1000;
  }
  if (Date.now() >= expiresAt) throw new Error("This link has expired: ask for a new one");
}

/**
 * Keeps checking the link until signal aborts. One long timer would stand still while the phone sleeps.
 * @param {AbortSignal} signal
 * @throws {Error} once the link does not hold
 */
async function watchLink(signal) {
  while (!signal.aborted) {
    await checkLink();
    await sleep(1, signal);
  }
}

// The browser lets go of the lock whenever the page is hidden.
function keepAwake() {
  awake = navigator.wakeLock?.request("screen").catch(() => setBanner("problem", "The screen may lock, which stops the camera. Turn off power saving."));
}

/**
 * Opens the camera anew, without a new session.
 * @param {boolean} other takes the one on the other side or, on a device without sides, the next
 */
async function reopen(other) {
  const [old] = media?.getVideoTracks() ?? [];
  if (!media || !old || switching) return;
  switching = true;
  try {
    const settings = old.getSettings();
    const all = (await navigator.mediaDevices.enumerateDevices()).filter(({ kind }) => kind === "videoinput").map(({ deviceId }) => deviceId);
    if (other) facingMode = settings.facingMode === "environment" ? "user" : "environment";
    const deviceId = { exact: all[(all.indexOf(settings.deviceId ?? "") + Number(other)) % all.length] };
    old.stop(); // Many phones open only one at a time.
    const opened = await navigator.mediaDevices.getUserMedia({ video: { ...picture(), ...(settings.facingMode ? { facingMode } : { deviceId }) } });
    const [track] = opened.getVideoTracks();
    if (!media) return track.stop();
    media.removeTrack(old);
    media.addTrack(track);
    preview.srcObject = media;
    await session?.peer.getSenders().find((sender) => sender.track === old)?.replaceTrack(track).catch(() => session?.close());
  } catch (error) {
    complain(error);
  } finally {
    switching = false;
  }
}

/** @param {boolean} busy */
function setBusy(busy) {
  qualityField.disabled = busy;
  setVisible("start", !busy);
  for (const id of ["stop", "flip", "screen"]) setVisible(id, busy);
  element(busy ? "stop" : "start", HTMLElement).focus({ preventScroll: true });
}

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  stopping = new AbortController();
  const { signal } = stopping;
  setBusy(true);
  setBanner("problem", "");
  setBadge("Connecting");
  expiresAt = Infinity; // A new link opens in this page without a reload.
  try {
    await checkLink();
    preview.srcObject = media = await openCamera({ ...picture(), facingMode });
    keepAwake();
    const sending = keepSending({
      url: form.dataset.whip ?? "",
      headers: authorization(),
      media,
      quality: qualities[qualityField.value],
      report: (live) => signal.aborted || setBadge(live ? "Live" : "Reconnecting", live ? "live" : ""),
      began: (next) => (session = next),
    }, signal);
    await Promise.race([sending, watchLink(signal)]);
  } catch (error) {
    complain(error);
  }
  stopping.abort();
  for (const track of media?.getTracks() ?? []) track.stop();
  media = undefined;
  awake?.then((lock) => lock?.release());
  setBusy(false);
  setBadge("Stopped");
});

element("flip", HTMLElement).addEventListener("click", () => reopen(true));
element("stop", HTMLElement).addEventListener("click", () => stopping.abort());
addEventListener("pagehide", () => stopping.abort());
// The old network's connection would take ten seconds to be found dead.
addEventListener("online", () => session?.close());
document.addEventListener("visibilitychange", () => {
  if (document.hidden || !media) return;
  keepAwake();
  if (media.getVideoTracks()[0]?.readyState === "ended") reopen(false);
});
