// The console's "Go live" form: publishes the camera or the screen to the agent by WHIP.

import { read, request } from "./api.js";
import { openCamera, openScreen } from "./camera.js";
import { element, setLink, setText, setVisible } from "./dom.js";
import { authorization } from "./token.js";
import { keepSending, pictureOf, qualities } from "./whip.js";

const nameField = element("name", HTMLInputElement);
const qualityField = element("quality", HTMLSelectElement);
const sourceField = element("source", HTMLSelectElement);
const recordField = element("record", HTMLInputElement);
const privateField = element("private", HTMLInputElement);
const preview = element("preview", HTMLVideoElement);

/** @param {string} text */
const say = (text) => setText("camera-state", text);

/**
 * Makes the form work.
 * @param {(name: string) => string} watchURL where readers will find a stream
 */
export function enableBroadcast(watchURL) {
  let stopping = new AbortController();
  const stop = () => stopping.abort("Stopped.");
  element("stop", HTMLButtonElement).addEventListener("click", stop);
  addEventListener("pagehide", stop);

  /** @param {boolean} madePublic whether the user has said that a private name is to be public */
  const start = async (madePublic) => {
    stopping = new AbortController();
    setVisible("was-private", false);
    setBusy(true);
    try {
      if (!privateField.checked && !madePublic && (await isPrivate(nameField.value))) {
        setBusy(false);
        return askAudience(nameField.value);
      }
      await broadcast(nameField.value, madePublic, stopping, watchURL);
      say(stopping.signal.reason);
    } catch (error) {
      say(error instanceof Error ? error.message : String(error));
    }
    setBusy(false);
  };

  const form = element("camera", HTMLFormElement);
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    start(false);
  });
  // An answer holds only for the form that was asked about.
  form.addEventListener("input", () => {
    setVisible("was-private", false);
    say(privateField.checked ? "Only those with a private link can watch." : "Anyone who finds the site can watch.");
  });
  element("stay-private", HTMLButtonElement).addEventListener("click", () => {
    privateField.checked = true;
    start(false);
  });
  element("make-public", HTMLButtonElement).addEventListener("click", () => start(true));
}

/**
 * Reports whether the agent keeps a name private.
 * @param {string} name
 * @returns {Promise<boolean>}
 */
async function isPrivate(name) {
  const status = await read(await request("status", { cache: "no-store" }));
  return status.private_names.includes(name);
}

/** @param {string} name */
function askAudience(name) {
  say("You are not live yet.");
  setText("was-private-text", `The name ${name} is private. If you make it public, anyone who finds the site can watch.`);
  setVisible("was-private", true);
  element("stay-private", HTMLElement).focus();
}

/**
 * Returns the WHIP addresses of the first session and of later ones. Only the first carries the
 * user's decisions, so that a reconnection cannot undo what somebody has decided since.
 * @param {string} name
 * @param {boolean} madePublic
 */
function addresses(name, madePublic) {
  const again = [privateField.checked && "private", recordField.checked && "record"].filter(Boolean);
  const first = [...again, madePublic && "public", "anew"].filter(Boolean);
  return { url: `/whip/${name}?${first.join("&")}`, againURL: `/whip/${name}?${again.join("&")}` };
}

/** @param {boolean} busy */
function setBusy(busy) {
  for (const field of [nameField, qualityField, sourceField, privateField, recordField]) field.disabled = busy;
  setVisible("start", !busy);
  setVisible("stop", busy);
  element(busy ? "stop" : "start", HTMLElement).focus({ preventScroll: true });
}

/**
 * Holds the camera, and keeps it published, until stopping aborts.
 * @param {string} name
 * @param {boolean} madePublic
 * @param {AbortController} stopping
 * @param {(name: string) => string} watchURL
 */
async function broadcast(name, madePublic, stopping, watchURL) {
  const quality = qualities[qualityField.value];
  const screen = sourceField.value === "screen";
  say(`Opening the ${sourceField.value}…`);
  const media = await (screen ? openScreen(quality.frameRate) : openCamera(pictureOf(quality)));
  for (const track of media.getTracks()) {
    track.onended = () => stopping.abort(screen ? "Stopped." : "Stopped: the camera or the microphone went away.");
  }
  preview.srcObject = media;
  setVisible("screen", true);
  say("Connecting…");

  let reports = 0;
  /** @param {boolean} live */
  const report = async (live) => {
    const mine = ++reports;
    if (!live) return say("No connection to the agent. Trying again…");
    // The name may have become private while this page was cut off.
    const hidden = privateField.checked || (await isPrivate(name).catch(() => false));
    if (mine !== reports || stopping.signal.aborted) return;
    say(hidden ? "You are live in private. Make a private link for those who may watch." : "You are live.");
    setLink("watch", watchURL(name));
    setVisible("share", !hidden);
  };
  try {
    await keepSending({ ...addresses(name, madePublic), headers: authorization(), media, quality, report }, stopping.signal);
  } catch (error) {
    throw new Error(`The agent refused: ${error instanceof Error ? error.message : error}`);
  } finally {
    for (const track of media.getTracks()) track.stop();
    preview.srcObject = null;
    setVisible("screen", false);
    setVisible("share", false);
  }
}
