// The console's queue, and what the publisher can do about it.

import { command } from "./api.js";
import { element, setRows, setText, setVisible } from "./dom.js";
import { count, size } from "./words.js";

const shownFiles = 12;

/** @type {import("./console.js").Status | undefined} */
let latest;

/** @param {number} seconds */
const soon = (seconds) => (seconds < 90 ? `${seconds} s` : seconds < 5400 ? `${Math.round(seconds / 60)} min` : `${Math.round(seconds / 3600)} h`);

/** @param {import("./console.js").Status} status */
export function showQueue(status) {
  const { pending, held_deletions: held = 0 } = (latest = status);
  const queue = status.queue.slice(0, shownFiles);
  setVisible("held", held > 0);
  setText("held-text", `${count(held, "deletion")} held back, such as that of ${status.held_example}, in case a drive is missing. Readers still get ${held === 1 ? "that file" : "those files"}.`);
  setText("pending", pending.files ? count(pending.files, "file") : status.up_to_date ? "Nothing" : "Nothing queued");
  setText("pending-bytes", pending.files ? size(pending.bytes) + (status.paused ? ", paused" : "") : "");
  const onlyHere = status.only_here;
  setText("only-here", onlyHere.files ? `Only on this computer, until a reader asks: ${count(onlyHere.files, "file")}, ${size(onlyHere.bytes)}.` : "");
  setVisible("uploads", Boolean(status.folder));
  setText("pause", status.paused ? "Resume uploads" : "Pause uploads");
  setText("queue-more", queue.length && pending.files > queue.length ? `And ${count(pending.files - queue.length, "more file")}.` : "");
  setRows("queue", queue, (row, file) => {
    const cell = row.insertCell();
    cell.appendChild(document.createElement("bdi")).textContent = file.path;
    if (file.size > file.bytes) {
      Object.assign(cell.appendChild(document.createElement("progress")), { value: 1 - file.bytes / file.size, ariaLabel: "Sent" });
    }
    const words = [`${file.sending ? "Sending" : "Waiting"}: ${file.reason}`, `${size(file.bytes)} to go`, file.seconds && `there in ${soon(file.seconds)}`];
    Object.assign(cell.appendChild(document.createElement("p")), { className: "aside", textContent: words.filter(Boolean).join(" · ") });
    const action = Object.assign(row.insertCell(), { className: "number" });
    Object.assign(action.appendChild(document.createElement(file.urgent && !file.hurried ? "span" : "button")), file.hurried
      ? { className: "button", name: "undo", value: file.path, textContent: "Urgent: undo" }
      : file.urgent
      ? { className: "badge live", textContent: "Urgent" }
      : { className: "button", value: file.path, textContent: "Send first", ariaLabel: `Send first: ${file.path}` });
  });
}

element("queue", HTMLElement).addEventListener("click", ({ target }) => {
  if (target instanceof HTMLButtonElement) command("urgent", { path: target.value, undo: target.name === "undo" });
});
element("pause", HTMLElement).addEventListener("click", () => command("pause", { paused: !latest?.paused }));
element("confirm", HTMLElement).addEventListener("click", () => command("confirm-deletions", { held: latest?.held_deletions }));
