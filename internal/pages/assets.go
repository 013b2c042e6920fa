package pages

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"net/http"
	"path"
	"strings"
	"time"

	"github.com/fieldcast/fieldcast/web"
)

// assetTypes stands in for Go's MIME table, which differs from host to host.
var assetTypes = map[string]string{
	".css": "text/css; charset=utf-8",
	".js":  "text/javascript; charset=utf-8",
	".svg": "image/svg+xml",
}

// Assets serves the pages' styles, scripts and icon. Mount it at /_/assets/,
// without stripping that prefix.
func Assets() http.Handler { return http.HandlerFunc(serveAsset) }

func serveAsset(w http.ResponseWriter, r *http.Request) {
	name, mounted := strings.CutPrefix(r.URL.Path, "/_/assets/")
	content, err := web.Files.ReadFile("assets/" + name)
	if !mounted || err != nil {
		http.NotFound(w, r)
		return
	}
	digest := sha256.Sum256(content)
	header := w.Header()
	header.Set("Content-Type", assetTypes[path.Ext(name)])
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("ETag", fmt.Sprintf(`"%x"`, digest[:12]))
	AllowReading(header) // A sandboxed page has an origin of its own.
	header.Set("Cache-Control", "no-cache")
	http.ServeContent(w, r, name, time.Time{}, bytes.NewReader(content))
}
