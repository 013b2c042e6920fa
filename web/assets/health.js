// The console's badge and banners: whether all is well, and if not, why.

import { setBadge, setBanner, setText } from "./dom.js";

/** An answer of the agent is believed for so many seconds. The page asks every second. */
const freshSeconds = 4;

/** @type {ReturnType<typeof setTimeout> | undefined} */
let expiry;

/**
 * Says that the page does not know how things stand.
 * @param {string} badge
 * @param {string} cause
 */
export function showUnknown(badge, cause) {
  clearTimeout(expiry);
  document.body.classList.add("unknown");
  setBadge(badge);
  setBanner("problem", cause);
  setText("pending", "Unknown");
  setText("pending-bytes", "");
}

export function showSilent() {
  showUnknown("No answer", "The agent has stopped answering, so changes may not be published. If this lasts, start mobile-agent publish again.");
}

/** @param {import("./console.js").Status} status */
export function showHealth(status) {
  clearTimeout(expiry);
  expiry = setTimeout(showSilent, freshSeconds * 1000);
  document.body.classList.remove("unknown");
  setBadge(status.online ? "Online" : "Offline", status.online ? "good" : "");
  setBanner("problem", status.problem || status.budget.notices.join("; ") || (status.online ? "" : "Home is out of reach. Changes wait here until it is back."));
  const located = status.pictures?.located.slice(0, 1).map((path) => `Public pictures such as ${path} hold a GPS position`) ?? [];
  const warnings = (status.live ?? []).flatMap(({ name, warnings = [] }) => warnings.map((text) => `${name}: ${text}`));
  setBanner("warnings", [...warnings, ...(status.faults ?? []), ...located].map((text) => `${text}.`).join(" "));
}
