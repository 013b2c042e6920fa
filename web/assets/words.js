// Figures as people read them.

/**
 * @param {number} n
 * @param {string} noun
 */
export function count(n, noun) {
  return `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;
}

/** @param {number} bytes */
export function size(bytes) {
  const units = ["B", "kB", "MB", "GB", "TB"];
  const step = Math.min(Math.floor((String(bytes).length - 1) / 3), units.length - 1);
  return `${(bytes / 1000 ** step).toLocaleString("en", { maximumFractionDigits: 1 })} ${units[step]}`;
}

/**
 * Ends a clause of the agent's with a full stop. It may begin with a file's name, so its case is left alone.
 * @param {string} clause
 */
export function sentence(clause) {
  return /[.?!]$/.test(clause) ? clause : `${clause}.`;
}
