package pages

import (
	"fmt"
	"runtime"
	"strings"
	"sync"
	"testing"
)

// readmeAllocation counts garbage too, so it does not depend on when the collector runs.
func readmeAllocation(work func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	work()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

func renderedReadme(t *testing.T, source string) Readme {
	readme, err := RenderReadme("README.md", strings.NewReader(source))
	if err != nil {
		t.Error(err)
	}
	return readme
}

func TestAReadmeThatWouldSwellIsShownAsText(t *testing.T) {
	table := strings.Repeat("|a", 1400) + "\n" + strings.Repeat("|-", 1400) + "\n" + strings.Repeat("b\n", 2690)
	for name, source := range map[string]string{
		"table":        table,
		"quoted table": "> " + strings.Replace(table, "\n", "\n> ", 1),
		"references":   "[a]: /" + strings.Repeat(`"`, 5000) + "\n\n" + strings.Repeat("[a]", 1900),
		"pictures":     "[a]: /" + strings.Repeat("é", 2500) + "\n\n" + strings.Repeat("![a]", 1400),
		"quotes":       strings.Repeat(">", 5000) + "a\n" + strings.Repeat("a\n", 2900),
		"lists":        strings.Repeat("- ", 2500) + "a" + strings.Repeat("\n", 5000),
	} {
		var readme Readme
		taken := readmeAllocation(func() { readme = renderedReadme(t, "Water <b>here</b>\n\n"+source) })
		html := string(readme.HTML)
		if taken > 20<<20 || len(html) > readmeBytes || !strings.Contains(html, "Water &lt;b&gt;here") {
			t.Errorf("%s: it takes %d MB, and has %d bytes: %.60q", name, taken/1e6, len(html), html)
		}
	}
}

func TestAnOrdinaryReadmeIsNeverShownAsText(t *testing.T) {
	for want, source := range map[string]string{
		"<td>":         "a|b|c\n-|-|-\n" + strings.Repeat("1|2|3\n", 3000),
		"<hr>":         strings.Repeat("- ", 60) + "\n" + strings.Repeat("-", 200) + "\n",
		"<blockquote>": "> > > - 1. - deep\n",
		"<a href":      strings.Repeat("[map](https://example.org/"+strings.Repeat("x", 200)+") ", 100),
	} {
		if html := string(renderedReadme(t, source).HTML); !strings.Contains(html, want) {
			t.Errorf("%.80q lacks %s", html, want)
		}
	}
}

func TestAReadmeIsRenderedOnceHoweverManyReadIt(t *testing.T) {
	// The name of the test's directory makes each run's text new.
	table := t.TempDir() + "\n\na|b|c\n-|-|-\n" + strings.Repeat("1|2|3\n", 1800)
	once := readmeAllocation(func() { renderedReadme(t, "One "+table) })
	many := readmeAllocation(func() {
		var readers sync.WaitGroup
		for range 20 {
			readers.Go(func() { renderedReadme(t, "Many "+table) })
		}
		readers.Wait()
	})
	if many > 2*once {
		t.Errorf("one reader takes %d bytes, and twenty take %d", once, many)
	}
}

func TestRenderedReadmesAreForgottenAndKeptApart(t *testing.T) {
	for i := range 2 * keptReadmes {
		name := ReadmeNames[i%2]
		readme, err := RenderReadme(name, strings.NewReader(fmt.Sprint("Day ", i/2, ".")))
		if err != nil || readme.Name != name || !strings.Contains(string(readme.HTML), fmt.Sprint("Day ", i/2, ".")) {
			t.Fatalf("%+v: %v", readme, err)
		}
	}
	renderedReadme(t, "One more.")
	if count := len(readmes.rendered); count > keptReadmes {
		t.Errorf("%d are kept", count)
	}
}
