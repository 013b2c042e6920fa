// The console's ways to pass an address on: private links, and the site's QR code.

import { act, messageOf, Question, read, request } from "./api.js";
import { element, setBanner, setLink, setRows, setText, setVisible } from "./dom.js";

/**
 * @typedef {object} Link
 * @property {string} id
 * @property {string} opens
 * @property {string} expires
 * @property {string} standing
 * @property {boolean} revoked
 * @property {boolean} confirmed
 */

/** @param {string} text */
const say = (text) => setText("link-state", text);

/** The ID of the link whose address is on show. The agent does not keep addresses. */
let shownID = "";

/** Counts the requests for the list, so that a late answer cannot replace a newer one. */
let listings = 0;

/**
 * @param {string} id
 * @param {string} url
 */
function showAddress(id, url) {
  shownID = id;
  setText("link-id", id);
  setLink("link-url", url);
  setVisible("link-made", url !== "");
}

/**
 * @param {HTMLTableRowElement} row
 * @param {Link} link
 */
function fillRow(row, link) {
  const cell = row.insertCell();
  cell.appendChild(document.createElement("bdi")).textContent = link.opens;
  const expiry = new Date(link.expires).toLocaleString("en", { dateStyle: "medium", timeStyle: "short" });
  Object.assign(cell.appendChild(document.createElement("p")), { className: "aside", textContent: `ID ${link.id} · until ${expiry}` });
  Object.assign(cell.appendChild(document.createElement("p")), { className: link.confirmed ? "aside" : "aside unsettled", textContent: link.standing });
  const action = Object.assign(row.insertCell(), { className: "number" });
  Object.assign(action.appendChild(document.createElement("button")), {
    className: "button",
    value: link.id,
    disabled: link.revoked,
    textContent: link.revoked ? "Revoking" : "Revoke",
    ariaLabel: `Revoke link ${link.id}`,
  });
}

/** Shows the links as the agent has them now. If it does not answer, the page's badge says so. */
export async function refreshLinks() {
  const listing = ++listings;
  /** @type {Link[] | undefined} */
  const links = await request("links", { signal: AbortSignal.timeout(10_000) }).then(read).catch(() => undefined);
  if (!links || listing !== listings) return;
  setRows("links", links, fillRow);
  if (!links.some(({ id, revoked }) => id === shownID && !revoked)) showAddress("", "");
}

/**
 * Returns the agent's answer, or nothing if the person declines its question.
 * @param {object} share
 * @returns {Promise<{ID: string, URL: string, Confirmed: boolean} | undefined>}
 */
async function askForLink(share) {
  try {
    return await act("share", share);
  } catch (error) {
    if (!(error instanceof Question)) throw error;
    return confirm(error.message) ? act("share", { ...share, [error.consent]: true }) : undefined;
  }
}

async function make() {
  const choice = (/** @type {string} */ id) => element(id, HTMLSelectElement).value;
  const path = element("link-path", HTMLInputElement);
  showAddress("", ""); // The last link must not pass for this one.
  say("Telling home…");
  const made = await askForLink({ [choice("link-kind")]: path.value.trim(), Lifetime: Number(choice("link-hours")) * 3600e9 });
  if (!made) {
    say("No link was made.");
    return;
  }
  path.value = ""; // A second click, or Enter, then makes no second link.
  showAddress(made.ID, made.URL);
  const effect = made.Confirmed ? "Whoever has this link can open it." : "Home is out of reach, so this link works only once it is back.";
  say(`${effect} Copy it now: the address is shown only once.`);
  await refreshLinks();
}

/** @param {string} id */
async function revoke(id) {
  say("Telling home…");
  const { Confirmed: confirmed } = await act("share", { Revoke: id });
  await refreshLinks();
  say(confirmed ? "Revoked." : "Revoked here, but the link works until home is within reach again.");
}

/**
 * Keeps a button from being pressed again while its work is under way.
 * @param {HTMLButtonElement} button
 * @param {() => Promise<void>} work
 */
async function press(button, work) {
  if (button.disabled) return;
  button.disabled = true;
  await work().catch((error) => say(messageOf(error)));
  button.disabled = false;
}

export function enableLinks() {
  const makeButton = element("link-make", HTMLButtonElement);
  element("link", HTMLFormElement).addEventListener("submit", (event) => {
    event.preventDefault();
    press(makeButton, make);
  });
  const revokeButton = element("link-revoke", HTMLButtonElement);
  revokeButton.addEventListener("click", () => press(revokeButton, () => revoke(shownID)));
  element("links", HTMLElement).addEventListener("click", ({ target, detail: clicks }) => {
    // By the second click of a double click, the next link may have moved into this row.
    if (target instanceof HTMLButtonElement && clicks < 2) press(target, () => revoke(target.value));
  });
}

export function enableQR() {
  element("qr", HTMLElement).addEventListener("toggle", async () => {
    /** @type {boolean[][]} */
    const rows = await request("qr").then(read).catch((error) => (setBanner("refusal", error.message), []));
    const squares = document.getElementById("qr-squares");
    squares?.parentElement?.setAttribute("viewBox", `0 0 ${rows.length} ${rows.length}`);
    squares?.setAttribute("d", rows.flatMap((row, y) => row.map((dark, x) => (dark ? `M${x},${y}h1v1h-1z` : ""))).join(""));
  });
}
