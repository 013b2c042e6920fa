package e2e

import (
	"bytes"
	"image"
	"image/jpeg"
	"net/http"
	"testing"
	"time"
)

const (
	imageAccept = "image/avif,image/webp,image/*,*/*;q=0.8"
	pageAccept  = "text/html,application/xhtml+xml,image/avif,image/webp,*/*;q=0.8"
)

func photo(seed string) []byte {
	picture := &image.Gray{Pix: noise(seed, 1600*1200), Stride: 1600, Rect: image.Rect(0, 0, 1600, 1200)}
	var out bytes.Buffer
	if err := jpeg.Encode(&out, picture, nil); err != nil {
		panic(err)
	}
	return out.Bytes()
}

func TestAPreviewStandsInOnlyWhereAPictureIsShown(t *testing.T) {
	first, second := photo("first"), photo("second")
	inVirtualTime(t, func(f *virtualField) {
		f.slow()
		f.write("a.JPG", first)
		f.write("b.jpg", second)
		f.write("broken.jpg", noise("broken", len(first)))
		time.Sleep(6 * time.Second)
		for _, path := range []string{"a.JPG", "b.jpg"} {
			r := f.get(path, "Accept", imageAccept)
			config, err := jpeg.DecodeConfig(bytes.NewReader(r.Body))
			if h := r.Header; err != nil || config.Width != 640 || freshnessOf(r) != "preview" || h.Get("Vary") != "Accept" ||
				h.Get("Cache-Control") != "no-store" || namesDigest(r, first) || namesDigest(r, second) {
				f.t.Errorf("%s: %v, %d wide, %v", path, err, config.Width, h)
			}
		}
		for _, header := range [][]string{{"Accept", "*/*"}, {"Accept", pageAccept}, {"Accept", imageAccept, "Range", "bytes=0-"}} {
			if r := f.request(http.MethodHead, f.site+"b.jpg", header...); r.Status != http.StatusServiceUnavailable {
				f.t.Errorf("with %q: %d, %v", header, r.Status, r.Header)
			}
		}
		previewTag := f.get("b.jpg", "Accept", imageAccept).Header.Get("ETag")
		f.expect(0, "b.jpg", second, "current")
		if r := f.get("b.jpg", "Accept", imageAccept, "If-None-Match", previewTag); !bytes.Equal(r.Body, second) {
			f.t.Errorf("once it has arrived: %d, %v", r.Status, r.Header)
		}
		f.await(time.Minute, "broken.jpg", noise("broken", len(first)))
	})
}

func TestAPictureThatIsQuickGetsNoPreview(t *testing.T) {
	picture := photo("quick")
	inVirtualTime(t, func(f *virtualField) {
		f.uplink.Shape(int64(len(picture)), 10*time.Millisecond)
		time.Sleep(5 * time.Second)
		if cost := f.cost(func() { f.write("a.jpg", picture); time.Sleep(10 * time.Second) }); cost > int64(len(picture))+15_000 || !f.has("a.jpg", picture) {
			f.t.Errorf("%d bytes took %d", len(picture), cost)
		}
	})
}
