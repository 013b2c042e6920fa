package lan

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/fieldcast/fieldcast/internal/mediatype"
	"github.com/fieldcast/fieldcast/internal/pages"
	"github.com/fieldcast/fieldcast/internal/preview"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/folder"
)

// serve calls the file current, since it is what is on disk now.
func (j *judged) serve(w http.ResponseWriter, r *http.Request) error {
	answer, err := j.prepare(r)
	switch {
	case errors.Is(err, folder.ErrChanged):
		beingChecked(w)
		return nil
	case err != nil:
		return err
	case answer.body == nil:
		pages.Withheld(w)
		return nil
	}
	header := w.Header()
	header.Set("Content-Type", answer.kind)
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("ETag", `"`+j.version+answer.variant+`"`)
	header.Set(freshnessHeader, "current")
	if strings.Contains(r.Header.Get("Range"), ",") {
		r.Header.Del("Range") // ServeContent would read several ranges from another goroutine.
	}
	// If the file changes meanwhile, the body ends short of its length, which every client takes for a failure.
	http.ServeContent(w, r, "", time.Time{}, answer.body)
	return nil
}

// answer is a file or its thumbnail as a reader gets it. Without a body, the file is withheld.
type answer struct {
	body io.ReadSeeker
	// variant ends the ETag of whatever is not the file byte for byte.
	kind, variant string
}

func (j *judged) prepare(r *http.Request) (answer, error) {
	if strings.HasPrefix(r.URL.RawQuery, "thumbnail=") && preview.Decodable(j.Name) {
		small, err := j.view.small.thumbnail(j)
		return answer{bytes.NewReader(small), "image/jpeg", "-thumbnail"}, err
	}
	plan, err := j.plan()
	if err != nil || plan.Withheld != "" {
		return answer{}, err
	}
	body := plan.Open(j, j.size)
	head := make([]byte, min(mediatype.SniffBytes, j.size))
	if _, err := io.ReadFull(plan.Open(j, j.size), head); err != nil {
		return answer{}, err
	}
	a := answer{body: body, kind: mediatype.Of(j.Path, mediatype.LooksLikeText(head)).Header[0]}
	if plan.Located() {
		a.variant = "-cleaned"
	}
	return a, nil
}
