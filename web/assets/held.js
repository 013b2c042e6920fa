// The files that the agent holds back for privacy's sake, and the button that releases them.

import { command } from "./api.js";
import { element, setRows, setText, setVisible } from "./dom.js";
import { count, sentence } from "./words.js";

/**
 * @typedef {object} Held
 * @property {number} files
 * @property {{path: string, reason: string}[]} examples
 * @property {string} rules_lost
 * @property {string} fingerprint
 */

/** The button rests for so long after the list has changed, so that a click cannot release a file that has only just appeared. */
const readingSeconds = 2;

const button = element("release", HTMLButtonElement);

/** The fingerprint of the list that is on show. The agent refuses it once what it holds is different. */
let shown = "";

/** @type {ReturnType<typeof setTimeout> | undefined} */
let resting;

/** @param {Held} held */
function explain({ files, rules_lost: rulesLost }) {
  const parts = [];
  if (rulesLost) parts.push(sentence(`${rulesLost}, so the rules that it last had stay in force`), "Put them back, or give them up.");
  if (files) {
    const them = files === 1 ? "it" : "them";
    parts.push(`${count(files, "file")} ${files === 1 ? "is" : "are"} held back from readers, until you say that anyone may read ${them}.`);
    parts.push(`To keep ${them} private, move ${them} back, or list ${them} under private in the rules.`);
  }
  return parts.join(" ");
}

/** @param {Held} held */
function label({ files, rules_lost: rulesLost }) {
  if (!files) return "Give up the rules";
  return `${rulesLost ? "Give up the rules, and make" : "Make"} ${count(files, "file")} public`;
}

/** @param {Held} held */
export function showHeld(held) {
  const unlisted = held.files - held.examples.length;
  setVisible("privacy", held.files > 0 || held.rules_lost !== "");
  setText("privacy-text", explain(held));
  setRows("privacy-files", held.examples, (row, { path, reason }) => {
    const cell = row.insertCell();
    cell.appendChild(document.createElement("bdi")).textContent = path;
    Object.assign(cell.appendChild(document.createElement("p")), { className: "aside", textContent: reason });
  });
  setText("privacy-more", unlisted ? `And ${count(unlisted, "more file")}, which the button releases too.` : "");
  setText("release", label(held));
  if (held.fingerprint === shown) return;
  shown = held.fingerprint;
  button.disabled = true;
  clearTimeout(resting);
  resting = setTimeout(() => (button.disabled = false), readingSeconds * 1000);
}

button.addEventListener("click", ({ detail: clicks }) => {
  if (clicks < 2) command("confirm", { Shown: shown });
});
