package pages

import (
	"bytes"
	"html/template"
	"io"
	"net/url"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/text"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Readme is a folder's description. The zero value is none.
type Readme struct {
	Name string
	HTML template.HTML
	// Cut says that only its beginning is there.
	Cut bool
}

// ReadmeNames are tried in turn.
var ReadmeNames = []string{"README.md", "readme.md", "Readme.md", "README.MD"}

// markdown leaves out raw HTML, and links that would run a script.
var markdown = goldmark.New(goldmark.WithExtensions(extension.Linkify, extension.Strikethrough, extension.TaskList,
	extension.NewTable(extension.WithTableCellAlignMethod(extension.TableCellAlignAttribute))))

// RenderReadme renders as much of a Markdown file as a page has room for. The same text is rendered only once.
func RenderReadme(name string, file io.Reader) (Readme, error) {
	source, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(unicode.UTF8.NewDecoder())), readmeBytes+1))
	if err != nil {
		return Readme{}, err
	}
	readme := readmes.get(source)
	readme.Name = name
	return readme, nil
}

// renderToFit shortens the source until it fits. Markdown that would swell out of all proportion is shown as text.
func renderToFit(source []byte) Readme {
	asText := false
	for cut := false; ; cut = true {
		var html template.HTML
		if !asText {
			html, asText = renderMarkdown(source)
		}
		if asText {
			html = template.HTML("<pre>" + template.HTMLEscapeString(string(source)) + "</pre>")
		}
		if max(len(html), len(source)) <= readmeBytes {
			return Readme{HTML: html, Cut: cut}
		}
		source = bytes.ToValidUTF8(source[:len(source)*2/3], nil)
		if line := bytes.LastIndexByte(source, '\n'); line > len(source)/2 {
			source = source[:line]
		}
	}
}

// renderMarkdown gives up on a source that swells.
func renderMarkdown(source []byte) (html template.HTML, swells bool) {
	if tablesSwell(source) || nestingSwells(source) {
		return "", true
	}
	document := markdown.Parser().Parse(text.NewReader(source))
	if linksSwell(document) {
		return "", true
	}
	fitIn(document)
	var out bytes.Buffer
	_ = markdown.Renderer().Render(&out, source, document) // Writing to memory cannot fail.
	return template.HTML(out.String()), false
}

// fitIn puts headings below the page's own, and turns pictures on other hosts into links.
func fitIn(document ast.Node) {
	var foreign []*ast.Image
	_ = ast.Walk(document, func(node ast.Node, entering bool) (ast.WalkStatus, error) { // The visitor never fails.
		if heading, ok := node.(*ast.Heading); ok && entering {
			heading.Level = min(heading.Level+1, 6)
		}
		if image, ok := node.(*ast.Image); ok && entering {
			if address, err := url.Parse(string(image.Destination)); err != nil || address.Scheme != "" || address.Host != "" {
				foreign = append(foreign, image)
			}
		}
		return ast.WalkContinue, nil
	})
	for _, image := range foreign {
		link := ast.NewLink()
		for link.Destination = image.Destination; image.HasChildren(); {
			link.AppendChild(link, image.FirstChild())
		}
		if !link.HasChildren() {
			link.AppendChild(link, ast.NewString([]byte("picture")))
		}
		image.Parent().ReplaceChild(image.Parent(), image, link)
	}
}
