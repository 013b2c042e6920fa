package catalog

import (
	"embed"
	"io/fs"
)

//go:embed format3
var format3 embed.FS

// joinScripts returns the SQL of all the files that match a pattern, as one migration.
func joinScripts(pattern string) (script string) {
	names, _ := fs.Glob(format3, pattern) // The pattern is a constant.
	for _, name := range names {
		text, _ := format3.ReadFile(name) // The file is embedded.
		script += string(text) + "\n"
	}
	return script + "SELECT 1"
}
