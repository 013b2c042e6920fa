package embeds

import (
	"fmt"
	"strings"
	"testing"

	"github.com/fieldcast/fieldcast/protocol"
)

func TestFind(t *testing.T) {
	for _, c := range []struct {
		page          protocol.Path
		content, want string
	}{
		{"a/index.html", `<IMG SRC="two%20words.png?v=2#x"><script src=../app.js></script>`, "[a/two words.png app.js]"},
		{"a/index.html", `<link rel="stylesheet" href="/s.css"><link rel=icon href=/camp/i.svg><link rel=next href=n.html>`, "[s.css i.svg]"},
		{"index.html", `<style>p{background:url( 'p.png' )}</style><p style="background:url(q.png)">`, "[p.png q.png]"},
		{"index.html", `<a href=far.html></a><video src=film.mp4 poster=p.jpg></video><img loading=lazy src=l.png><!-- <img src=c.png> -->`, "[p.jpg]"},
		{"index.html", `<img src=//other.example/x.png><img src="data:image/png,x"><img src=../../out.png><img src=.env><img src=""><style>`, "[]"},
		{"css/s.css", `@import "more.css"; @font-face{src:url("../f.woff2")}`, "[css/more.css f.woff2]"},
	} {
		if got := fmt.Sprint(Find("camp", c.page, strings.NewReader(c.content))); got != c.want {
			t.Errorf("%s: %s, want %s", c.content, got, c.want)
		}
	}
}
