// Small helpers for the document. Text from elsewhere only ever becomes text nodes.

/**
 * Returns the element with this id, which the page's template must hold.
 * @template {HTMLElement} T
 * @param {string} id
 * @param {new () => T} type
 * @returns {T}
 */
export function element(id, type) {
  const found = document.getElementById(id);
  if (!(found instanceof type)) throw new TypeError(`#${id} is not a ${type.name}`);
  return found;
}

/**
 * Sets an element's text. Unchanged text is left alone, so that a selection
 * survives and a screen reader does not repeat it.
 * @param {string} id
 * @param {string} text
 */
export function setText(id, text) {
  const target = element(id, HTMLElement);
  if (target.textContent !== text) target.textContent = text;
}

/**
 * @param {string} id
 * @param {boolean} visible
 */
export function setVisible(id, visible) {
  element(id, HTMLElement).hidden = !visible;
}

/**
 * Makes a link show its own address, or empties it.
 * @param {string} id
 * @param {string} url
 */
export function setLink(id, url) {
  const link = element(id, HTMLAnchorElement);
  if (/^https?:/i.test(url)) link.href = url;
  else link.removeAttribute("href");
  setText(id, url);
}

/**
 * Sets the badge in the page's header.
 * @param {string} text
 * @param {"" | "good" | "live"} [tone]
 */
export function setBadge(text, tone = "") {
  setText("state", text);
  element("state", HTMLElement).className = `badge ${tone}`;
}
