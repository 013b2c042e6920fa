package lan

import (
	"net/http"
	"path"
	"strings"

	"github.com/fieldcast/fieldcast/internal/pages"
	"github.com/fieldcast/fieldcast/internal/preview"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/folder"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/state"
	"github.com/fieldcast/fieldcast/protocol"
)

// children returns up to limit of a folder's, after the one named. Those of folders end in a slash.
func (v view) children(folder, after string, limit int) (files []state.File, _ error) {
	prefix := strings.TrimPrefix(folder+"/", "/")
	for len(files) < limit {
		found, err := v.Intake.State.NextPublic(prefix, after)
		if len(found) == 0 {
			return files, err
		}
		file := found[0]
		if after = string(file.Path[len(prefix):]); v.allows(file) {
			if slash := strings.IndexByte(after, '/'); slash >= 0 {
				after = after[:slash+1]
			}
			file.Path = protocol.Path(after)
			files = append(files, file)
		}
	}
	return files, nil
}

func (v view) item(file state.File) (item pages.Item) {
	if item.Name, item.Dir = strings.CutSuffix(string(file.Path), "/"); item.Dir {
		return item
	}
	item.Size, item.Digest, item.Picture = file.Size, file.Digest, preview.Decodable(item.Name) && file.Flaws&folder.Unconvertible == 0
	if opened, info, err := v.Intake.Folder.Open(file.Name); err == nil && opened.Close() == nil {
		item.Modified = info.ModTime()
	}
	return item
}

func (v view) serveListing(w http.ResponseWriter, r *http.Request, folder string) error {
	page := pages.Folder{Site: v.Site, Path: folder, Linked: true, After: r.URL.Query().Get("after"), Freshness: "current", Publisher: pages.Publisher{Online: true}}
	most, render := pages.MostRows, pages.Listing
	asJSON := r.URL.Query().Get("format") == "json"
	if asJSON {
		most, render = pages.MostNames, pages.ListingJSON
	}
	files, err := v.children(folder, page.After, most+1)
	if err != nil {
		return err
	}
	for _, file := range files {
		page.Items = append(page.Items, v.item(file))
	}
	if !asJSON {
		most = min(most, pages.Fitting(page.Items))
	}
	if len(files) > most {
		page.Items, page.Next = page.Items[:most], string(files[most-1].Path)
	}
	if page.After == "" {
		if page.Readme = v.readme(folder); folder == "" {
			page.Live = v.nearby.Public()
		}
	}
	document, err := render(page)
	if err == nil {
		document.Serve(w, r, false)
	}
	return err
}

// readme is none if it cannot be read.
func (v view) readme(folder string) (readme pages.Readme) {
	for _, name := range pages.ReadmeNames {
		if found, _ := v.find(path.Join(folder, name)); found.Path != "" {
			if file, _, err := v.Intake.Folder.Open(found.Name); err == nil {
				defer file.Close()
				readme, _ = pages.RenderReadme(name, file)
			}
			break
		}
	}
	return readme
}

// recordings are none if they cannot be read.
func (s *Server) recordings(_ *http.Request, site protocol.Site, name protocol.Name) (items []pages.Item) {
	v, err := s.view()
	if err != nil || site != s.Site {
		return nil
	}
	prefix := pages.Recordings + "/" + string(name) + "/"
	files, _ := s.Intake.State.LastPublic(prefix, pages.MostRecordings)
	for _, file := range files {
		if v.allows(file) {
			file.Path = file.Path[len(prefix):]
			items = append(items, v.item(file))
		}
	}
	return items
}
