// The agent's console: shows /api/status, and keeps it fresh.

import { command } from "./api.js";
import { enableBroadcast } from "./broadcast.js";
import { chart } from "./chart.js";
import { element, setLink, setRows, setText, setVisible } from "./dom.js";
import { enableDrop } from "./drop.js";
import { showHealth, showSilent, showUnknown } from "./health.js";
import { showHeld } from "./held.js";
import { enableLinks, enableQR, refreshLinks } from "./links.js";
import { showQueue } from "./queue.js";
import { authorization } from "./token.js";
import { sleep } from "./wait.js";
import { size } from "./words.js";

/**
 * @typedef {object} Status
 * @property {string} site
 * @property {string} [url]
 * @property {string} [home_url]
 * @property {string} [folder]
 * @property {boolean} online
 * @property {boolean} up_to_date
 * @property {string} summary
 * @property {string[]} concerns
 * @property {string} [problem]
 * @property {import("./held.js").Held} held
 * @property {{files: number, examples: string[]}} changing
 * @property {{files: number, bytes: number}} only_here
 * @property {number} inherited
 * @property {{files: number, bytes: number}} pending
 * @property {number} [held_deletions]
 * @property {string} [held_example]
 * @property {boolean} [paused]
 * @property {{offline?: boolean, period: string, used: number, limit: number, live_used: number}} budget
 * @property {{live_bytes: number, upload_bytes: number, queue_delay_ms: number | null}} uplink
 * @property {{path: string, bytes: number, size: number, urgent: boolean, hurried: boolean, sending: boolean, reason: string, seconds: number}[]} queue
 * @property {{located: string[], withheld: string[], positions_public: boolean}} pictures
 * @property {string} [governor]
 * @property {{limit: number, active: number, ceiling?: number, reason?: string}} connections
 * @property {{name: string, kind: string, viewers: number, lan_viewers?: number, recording: boolean, private?: boolean, neighbor?: string}[] | null} [live]
 * @property {{path: string, cause: string}[]} skipped
 */

/** @type {Status | undefined} */
let latest;

/** @param {string} name */
function watchURL(name) {
  return latest?.home_url ? `${latest.home_url}/_/watch/${latest.site}/${name}` : "";
}

/** @param {Status} status */
function show(status) {
  const { connections, budget } = status;
  document.title = `${status.site} · Fieldcast console`;
  setText("site", status.site);
  showHealth(status);
  showHeld(status.held);
  setLink("url", status.url ?? "");
  setText("folder", status.folder || "No folder is being published.");
  setText("used", `${size(budget.used)} ${budget.period === "month" ? "this month" : "today"}`);
  setText("allowed", `${budget.limit ? `Budget: ${size(budget.limit)}` : "No budget"}. Live: ${size(budget.live_used)}.`);
  setVisible("budget", budget.limit > 0);
  document.getElementById("budget")?.setAttribute("value", String(budget.used / (budget.limit || 1)));
  chart(status);
  showQueue(status);
  setText("reason", [status.governor, connections.active && connections.reason].filter(Boolean).join("; "));

  setRows("live", status.live, (row, { name, kind, neighbor, viewers, lan_viewers: nearby = 0, recording, private: isPrivate }) => {
    const nameCell = row.insertCell();
    const link = nameCell.appendChild(document.createElement("a"));
    link.textContent = name;
    link.target = "_blank";
    if (isPrivate) nameCell.append(" (private)");
    else if (watchURL(name)) link.href = watchURL(name) + (kind === "feed" ? "#feed" : "");
    row.insertCell().textContent = neighbor || "no neighbor yet";
    Object.assign(row.insertCell(), { className: "number", textContent: viewers + nearby });
    const cell = Object.assign(row.insertCell(), { className: "number", textContent: kind === "feed" ? "a feed" : "" });
    if (kind !== "feed") Object.assign(cell.appendChild(document.createElement("input")), { type: "checkbox", role: "switch", name, defaultChecked: recording, ariaLabel: `Record ${name}` });
  });
}

async function refresh() {
  try {
    const response = await fetch("/api/status", { headers: authorization(), cache: "no-store", signal: AbortSignal.timeout(10_000) });
    if (!response.ok) {
      const cause = (await response.text()).trim();
      showUnknown(response.status === 401 ? "Locked" : "Unavailable", `The agent refused: ${cause}.`);
      return;
    }
    latest = /** @type {Status} */ (await response.json());
  } catch (error) {
    if (error instanceof DOMException && error.name === "TimeoutError") showSilent();
    else showUnknown("Not running", "The agent does not answer. Start mobile-agent publish again, and this page will follow.");
    return;
  }
  show(latest);
  await refreshLinks();
}

enableBroadcast(watchURL);
element("live", HTMLElement).addEventListener("change", ({ target }) => {
  if (target instanceof HTMLInputElement) command("record", { name: target.name, on: target.checked });
});
enableDrop();
enableLinks();
enableQR();
for (;;) {
  await refresh();
  await sleep(1);
}
