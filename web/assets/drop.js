// Copies the files that are dropped on the console, or chosen there, into the folder.

import { messageOf, Question, read, request } from "./api.js";
import { element, setText } from "./dom.js";
import { count } from "./words.js";

/** @typedef {{path: string, file: File}} Dropped */
/** @typedef {Iterable<Dropped> | AsyncIterable<Dropped>} Source */

/**
 * The files of one drop. Its subfolder is fixed at the moment of the drop.
 * @typedef {object} Drop
 * @property {string} into
 * @property {Source[]} sources
 * @property {boolean} [despiteInherited] the answer to the question about an earlier device's files, which holds for the whole drop
 */

/**
 * What has become of the drops since the page was last idle.
 * @typedef {{added: number, failures: string[], remarks: string[]}} Outcome
 */

const shownNotes = 5;

/**
 * The drop that is being copied, and those that wait behind it.
 * @type {Drop[]}
 */
const drops = [];

/**
 * @param {FileSystemEntry} entry
 * @returns {AsyncGenerator<Dropped>}
 */
async function* within(entry) {
  if (entry.isFile) {
    yield { path: entry.fullPath, file: await new Promise((resolve, reject) => /** @type {FileSystemFileEntry} */ (entry).file(resolve, reject)) };
    return;
  }
  for (const reader = /** @type {FileSystemDirectoryEntry} */ (entry).createReader(); ; ) {
    /** @type {FileSystemEntry[]} */
    const batch = await new Promise((resolve, reject) => reader.readEntries(resolve, reject));
    if (!batch.length) return;
    for (const child of batch) if (!child.name.startsWith(".")) yield* within(child);
  }
}

/**
 * Asks the person, unless this drop has had the answer already.
 * @param {Drop} drop
 * @param {Question} question
 */
function agrees(drop, { consent, message }) {
  if (consent !== "inherited") return confirm(message);
  drop.despiteInherited ??= confirm(message);
  return drop.despiteInherited;
}

/**
 * Copies one file, and returns what there is to say about it, if anything.
 * @param {Drop} drop
 * @param {Dropped} dropped
 */
async function put(drop, { path, file }) {
  const parts = `${drop.into}/${path}`.split("/").filter(Boolean);
  if (parts.includes("..")) throw new Error("The subfolder must be within your folder.");
  const name = parts.join("/");
  const route = `files/${parts.map(encodeURIComponent).join("/")}`;
  const consents = new URLSearchParams(drop.despiteInherited ? "inherited" : "");
  setText("added", `Copying ${name}…`);
  for (;;) {
    try {
      return remarkOn(await read(await request(`${route}?${consents}`, { method: "PUT", body: file })));
    } catch (error) {
      if (!(error instanceof Question)) throw error;
      if (!agrees(drop, error)) throw new Error(`${name} ${error.consent === "replace" ? "was left as it is" : "was not added"}.`);
      consents.set(error.consent, "");
    }
  }
}

/** @param {{path: string, private: boolean, ignored: boolean}} answer */
function remarkOn(answer) {
  if (answer.ignored) return `${answer.path} is ignored by your rules.`;
  return answer.private ? `${answer.path} is private.` : "";
}

/**
 * @param {Drop} drop
 * @param {Source} source
 * @param {Outcome} outcome
 */
async function copy(drop, source, outcome) {
  for await (const dropped of source) {
    try {
      const remark = await put(drop, dropped);
      outcome.added++;
      if (remark) outcome.remarks.push(remark);
    } catch (error) {
      outcome.failures.push(messageOf(error));
    }
  }
}

/**
 * Puts the failures first, so that no remark crowds them out.
 * @param {Outcome} outcome
 */
function summarize({ added, failures, remarks }) {
  const total = `Added ${count(added, "file")}${failures.length ? `; ${failures.length} not added` : ""}.`;
  const notes = [...new Set(failures), ...remarks];
  return [total, ...notes.slice(0, shownNotes), notes.length > shownNotes ? "And more like these." : ""].join(" ");
}

/**
 * Queues a drop, for the subfolder that is named now.
 * @param {Source[]} sources
 */
async function add(sources) {
  const into = element("into", HTMLInputElement).value.trim().replaceAll("\\", "/");
  const busy = drops.length > 0;
  drops.push({ into, sources });
  if (busy) return;
  /** @type {Outcome} */
  const outcome = { added: 0, failures: [], remarks: [] };
  while (drops.length) {
    for (const source of drops[0].sources) {
      await copy(drops[0], source, outcome).catch((error) => outcome.failures.push(messageOf(error)));
    }
    drops.shift();
  }
  setText("added", summarize(outcome));
}

export function enableDrop() {
  const form = element("add", HTMLFormElement);
  const chooser = element("files", HTMLInputElement);
  /** @param {File} file */
  const single = (file) => [{ path: file.name, file }];
  form.addEventListener("submit", (event) => event.preventDefault());
  chooser.addEventListener("change", () => {
    add([...(chooser.files ?? [])].map(single));
    chooser.value = "";
  });
  addEventListener("beforeunload", (event) => {
    if (drops.length) event.preventDefault();
  });
  addEventListener("dragover", (event) => {
    event.preventDefault();
    form.classList.add("over");
  });
  addEventListener("dragleave", () => form.classList.remove("over"));
  addEventListener("drop", (event) => {
    form.classList.remove("over");
    const items = [...(event.dataTransfer?.items ?? [])].filter(({ kind }) => kind === "file");
    if (!items.length) return;
    event.preventDefault();
    form.scrollIntoView({ block: "nearest" });
    add(items.map((item) => {
      const [entry, file] = [item.webkitGetAsEntry(), item.getAsFile()];
      return entry?.isDirectory ? within(entry) : file ? single(file) : [];
    }));
  });
}
