// The console's badge and banners: whether all is well, and if not, why. The agent
// judges that, and the page is green only while it keeps saying so.

import { element, setBadge, setBanner, setRows, setText, setVisible } from "./dom.js";
import { count, sentence } from "./words.js";

/** @typedef {import("./console.js").Status} Status */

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
  setBanner("summary", "");
  setText("pending", "Unknown");
  setText("pending-bytes", "");
}

export function showSilent() {
  showUnknown("No answer", "The agent has stopped answering, so changes may not be published. If this lasts, start mobile-agent publish again.");
}

/** @param {Status} status */
function badgeOf(status) {
  if (!status.online) return "Offline";
  if (status.up_to_date) return "Online, up to date";
  if (status.concerns.length) return "Online, needs attention";
  return status.folder ? "Online, not up to date" : "Online";
}

/** @param {string[]} concerns */
function showConcerns(concerns) {
  const list = element("warnings", HTMLElement);
  const items = concerns.map((text) => Object.assign(document.createElement("li"), { textContent: sentence(text) }));
  // A list that is unchanged stays, so that a selection survives.
  if (list.textContent !== items.map((item) => item.textContent).join("")) list.replaceChildren(...items);
  setVisible("warnings", items.length > 0);
}

/**
 * Lists the files that readers do not get as they are in the folder.
 * @param {Status} status
 */
function showUnpublished({ skipped, changing, pictures }) {
  const files = [
    ...changing.examples.map((path) => ({ path, cause: "it keeps changing, so its latest content is not published yet" })),
    ...pictures.withheld.map((path) => ({ path, cause: "it may hold a position that cannot be taken out: save it again without one" })),
    ...skipped,
  ];
  setRows("skipped", files, (row, { path, cause }) => {
    row.insertCell().textContent = path;
    row.insertCell().textContent = cause;
  });
}

/**
 * Returns what is worth knowing, and needs no attention.
 * @param {Status} status
 */
function remarksOn({ pictures, inherited }) {
  const remarks = [];
  if (pictures.located.length) {
    const fate = pictures.positions_public ? "and readers get it, since your rules say so" : "which readers do not get";
    remarks.push(`Files such as ${pictures.located[0]} hold a GPS position, ${fate}.`);
  }
  if (inherited) remarks.push(`Home has ${count(inherited, "file")} from an earlier device that this folder lacks.`);
  return remarks;
}

/** @param {Status} status */
export function showHealth(status) {
  const outOfReach = !status.online && !status.budget.offline;
  const problem = status.problem || (outOfReach ? "Home is out of reach. Changes wait here until it is back." : "");
  // Otherwise the summary only repeats the badge, or the first concern.
  const summary = status.online && !status.concerns.length ? [sentence(status.summary)] : [];
  setBanner("problem", problem);
  showConcerns(status.concerns.filter((concern) => concern !== problem));
  setBanner("summary", [...summary, ...remarksOn(status)].join(" "));
  showUnpublished(status);
  setBadge(badgeOf(status), status.up_to_date ? "good" : "");
  document.body.classList.remove("unknown");
  clearTimeout(expiry);
  expiry = setTimeout(showSilent, freshSeconds * 1000);
}
