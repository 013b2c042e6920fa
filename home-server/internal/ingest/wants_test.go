package ingest

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/fieldcast/fieldcast/protocol"
)

func TestReadersCauseFewReports(t *testing.T) {
	for name, c := range map[string]struct {
		read        func(w *wants, i int) bool
		least, most int
	}{
		"checks of one path":   {func(w *wants, _ int) bool { return w.check("a") }, 15, 20},
		"wants of one version": {func(w *wants, _ int) bool { return w.want("a", 1) }, 15, 20},
		"checks of any name":   {func(w *wants, i int) bool { return w.check(protocol.Path(fmt.Sprint(i))) }, 60, chatterBurst + 60},
		"first wants":          {func(w *wants, i int) bool { return w.want("a", int64(i+1)) }, 6000, 6000},
	} {
		synctest.Test(t, func(t *testing.T) {
			w, reports := newWants(), 0
			for i := range 6000 {
				if time.Sleep(10 * time.Millisecond); c.read(&w, i) {
					reports++
				}
				w.take()
			}
			if reports < c.least || reports > c.most {
				t.Errorf("%s: %d reports in a minute", name, reports)
			}
		})
	}
}
