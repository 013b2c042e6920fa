// Package web embeds the pages' templates, styles and scripts.
package web

import "embed"

// Files holds templates/, which the programs render, and assets/, which they
// serve as they are.
//
//go:embed templates assets
var Files embed.FS
