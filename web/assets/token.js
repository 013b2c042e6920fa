// The agent's token, which the console needs when it is not opened on loopback.

/**
 * Returns the headers for a request to the agent. The token arrives as /#token=T. It
 * moves to the tab's storage, so that it survives a reload but is not on show.
 * @returns {Record<string, string>}
 */
export function authorization() {
  const given = new URLSearchParams(location.hash.slice(1)).get("token");
  if (given) {
    sessionStorage.setItem("token", given);
    history.replaceState(null, "", location.pathname);
  }
  const token = sessionStorage.getItem("token");
  return token ? { Authorization: `Bearer ${token}` } : {};
}
