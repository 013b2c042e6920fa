// Opens this device's camera and microphone, and says why when it cannot.

/** @type {Record<string, string>} */
const causes = {
  NotAllowedError: "The camera was refused. Allow it in the browser's settings for this page, then try again.",
  NotFoundError: "This device has no camera or microphone.",
  NotReadableError: "The camera cannot be opened. Close any other program that uses it, then try again.",
};

/**
 * Returns camera and microphone, or whichever of them the device has.
 * @param {MediaTrackConstraints} video
 * @returns {Promise<MediaStream>}
 */
export async function openCamera(video) {
  if (!navigator.mediaDevices) {
    throw new Error("Browsers allow the camera only over HTTPS or on localhost. Open the console on the agent's own computer.");
  }
  for (const wanted of [{ video, audio: true }, { video }, { audio: true }]) {
    try {
      return await navigator.mediaDevices.getUserMedia(wanted);
    } catch (error) {
      const name = error instanceof Error ? error.name : "";
      if (name !== "NotFoundError") throw new Error(causes[name] ?? `The camera cannot be opened: ${error}`);
    }
  }
  throw new Error(causes.NotFoundError);
}
