package origin

import (
	"io"
	"net/http"
)

// retiringWorker takes the place of a site's service worker, removes itself, and reloads the pages
// that the other had. An error in its place would leave the old worker running for good.
const retiringWorker = `addEventListener("install", () => skipWaiting());
addEventListener("activate", (event) => event.waitUntil((async () => {
  await registration.unregister();
  for (const page of await clients.matchAll()) page.navigate(page.url);
})()));
`

// isWorkerScript reports whether a browser is installing a service worker, or looking for an update of one.
func isWorkerScript(r *http.Request) bool { return r.Header["Service-Worker"] != nil }

func retireWorker(w http.ResponseWriter) {
	w.Header().Set("Content-Type", "text/javascript; charset=utf-8")
	w.Header().Set("Cache-Control", "no-store")
	_, _ = io.WriteString(w, retiringWorker) // A browser that has left asks again.
}
