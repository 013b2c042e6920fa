package pages

import (
	"bytes"

	"github.com/yuin/goldmark/ast"
)

// A few kilobytes of Markdown can ask for gigabytes. These limits are far beyond what a README of
// readmeBytes needs, and keep its rendering within some tens of megabytes.
const (
	maxTableCells = 25_000
	// maxMargin bounds the quote marks, list marks and indentation of one line, in columns.
	maxMargin = 1000
	// maxMarginArea bounds the widest margin times the number of lines.
	maxMarginArea = 200_000
	maxLinkBytes  = 20 * readmeBytes
)

// tablesSwell reports whether tables may have too many cells. The parser fills up every short row.
func tablesSwell(source []byte) bool {
	columns, cells := 0, 0
	for line := range bytes.Lines(source) {
		switch {
		case len(bytes.Trim(line, " \t\r\n")) == 0:
			columns = 0
		case len(bytes.Trim(line, "|-:> \t\v\f\r\n")) == 0:
			// This may be the line below a table's header.
			columns = max(columns, bytes.Count(line, []byte("|"))+1)
		}
		cells += columns
	}
	return cells > maxTableCells
}

// nestingSwells reports whether quotes and lists may nest too deep. The parser keeps a record for
// each open block on each line, and a block takes at least one column of its first line's margin.
func nestingSwells(source []byte) bool {
	widest, lines := 0, 0
	for line := range bytes.Lines(source) {
		margin := line[:len(line)-len(bytes.TrimLeft(line, " \t>-+*.)0123456789"))]
		widest = max(widest, len(margin)+3*bytes.Count(margin, []byte("\t")))
		lines++
	}
	return widest > maxMargin || widest*lines > maxMarginArea
}

// linksSwell reports whether the links are too long together. Each use of a reference repeats its address and title.
func linksSwell(document ast.Node) bool {
	total := 0
	_ = ast.Walk(document, func(node ast.Node, entering bool) (ast.WalkStatus, error) { // The visitor never fails.
		if link, ok := node.(*ast.Link); ok && entering {
			total += len(link.Destination) + len(link.Title)
		}
		if image, ok := node.(*ast.Image); ok && entering {
			total += len(image.Destination) + len(image.Title)
		}
		return ast.WalkContinue, nil
	})
	return total > maxLinkBytes
}
