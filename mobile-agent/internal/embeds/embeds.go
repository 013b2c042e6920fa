// Package embeds finds the files that a browser fetches to show a page.
package embeds

import (
	"io"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/html"

	"github.com/fieldcast/fieldcast/protocol"
)

// mostBytes is how much of a page is read.
const mostBytes = 1 << 20

// sources has the attribute of each element that a browser fetches unasked. Video and
// audio wait for a click, and of a srcset it takes one that only it can choose.
var sources = map[string]string{"img": "src", "script": "src", "iframe": "src", "video": "poster", "link": "href"}

var (
	fetchedLink = regexp.MustCompile(`(?i)\b(stylesheet|icon|preload|modulepreload)\b`)
	styleURL    = regexp.MustCompile(`(?i)(?:url\(\s*["']?|@import\s*["'])([^"')]+)`)
)

// Suits reports whether a file is a page or a style sheet, by its name.
func Suits(name protocol.Path) bool {
	return slices.Contains([]string{".html", ".htm", ".xhtml", ".css"}, strings.ToLower(path.Ext(string(name))))
}

// Find returns the paths within a site that one of its pages embeds, in order.
func Find(site protocol.Site, page protocol.Path, content io.Reader) (paths []protocol.Path) {
	content = io.LimitReader(content, mostBytes)
	var references []string
	if strings.EqualFold(path.Ext(string(page)), ".css") {
		style, _ := io.ReadAll(content) // What was read will do.
		references = inStyle(string(style))
	} else {
		references = inPage(content)
	}
	for _, reference := range references {
		target, err := url.Parse(strings.TrimSpace(reference))
		if err != nil || target.Scheme != "" || target.Host != "" || target.Path == "" {
			continue
		}
		name := path.Join(path.Dir(string(page)), target.Path)
		// The root is that of the site under --site-domain, and otherwise that of home.
		if rooted, ok := strings.CutPrefix(target.Path, "/"); ok {
			name = strings.TrimPrefix(path.Clean(rooted), string(site)+"/")
		}
		if p, err := protocol.ParsePath(name); err == nil {
			paths = append(paths, p)
		}
	}
	return paths
}

func inStyle(style string) (references []string) {
	for _, match := range styleURL.FindAllStringSubmatch(style, -1) {
		references = append(references, match[1])
	}
	return references
}

func inPage(page io.Reader) (references []string) {
	tokens := html.NewTokenizer(page)
	for tokens.Next() != html.ErrorToken {
		token, attributes := tokens.Token(), map[string]string{}
		for _, a := range token.Attr {
			attributes[a.Key] = a.Val
		}
		switch {
		case token.Type != html.StartTagToken && token.Type != html.SelfClosingTagToken:
		case token.Data == "style" && tokens.Next() == html.TextToken:
			references = append(references, inStyle(string(tokens.Text()))...)
		case token.Data == "link" && !fetchedLink.MatchString(attributes["rel"]), attributes["loading"] == "lazy":
		default:
			references = append(append(references, attributes[sources[token.Data]]), inStyle(attributes["style"])...)
		}
	}
	return references
}
