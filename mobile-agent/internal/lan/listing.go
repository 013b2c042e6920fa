package lan

import (
	"context"
	"crypto/sha256"
	"errors"
	"net/http"
	"path"
	"slices"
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

// item describes a child of a folder. Once ctx has ended, it does without whatever needs a file to be read through.
func (v view) item(ctx context.Context, found state.File) (item pages.Item) {
	item.Name, item.Dir = strings.CutSuffix(string(found.Path), "/")
	if item.Dir {
		return item
	}
	item.Size = found.Size
	item.Picture = preview.Decodable(item.Name) && found.Flaws&folder.Unconvertible == 0
	item.Tag = sha256.Sum256([]byte(found.Stamp))
	file, err := v.open(ctx, found)
	if err != nil {
		item.State, item.Outdated = "stale", true
		return item
	}
	defer file.close()
	item.Size, item.Modified = file.size, file.info.ModTime()
	item.Tag = sha256.Sum256([]byte(file.version))
	if _, known := v.small.plans.lookup(file.key()); !known && ctx.Err() != nil {
		return item
	}
	if plan, err := file.plan(); err == nil {
		item.Withheld = plan.Withheld != ""
		// The state has the digest of no other version.
		if file.version == found.Stamp {
			item.Digest = plan.Digest(found.Digest)
		}
	}
	return item
}

// freshness is that of a listing. It is unconfirmed while the agent cannot follow the folder.
func (v view) freshness(items []pages.Item) string {
	scanner, _ := v.Intake.View()
	switch {
	case slices.ContainsFunc(items, func(i pages.Item) bool { return i.State != "" }):
		return "stale"
	case !scanner.Known || scanner.Problem != nil || scanner.InDoubt():
		return "unconfirmed"
	}
	return "current"
}

func (v view) serveListing(w http.ResponseWriter, r *http.Request, folder string) error {
	page := pages.Folder{Site: v.Site, Path: folder, Linked: true, After: r.URL.Query().Get("after"), Publisher: pages.Publisher{Online: true}}
	most, render := pages.MostRows, pages.Listing
	asJSON := r.URL.Query().Get("format") == "json"
	if asJSON {
		most, render = pages.MostNames, pages.ListingJSON
	}
	files, err := v.children(folder, page.After, most+1)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithDeadline(r.Context(), pages.InspectionDeadline(asJSON))
	defer cancel()
	for _, file := range files {
		page.Items = append(page.Items, v.item(ctx, file))
	}
	if !asJSON {
		most = min(most, pages.Fitting(page.Items))
	}
	if len(files) > most {
		page.Items, page.Next = page.Items[:most], string(files[most-1].Path)
	}
	if page.After == "" {
		page.Readme = v.readme(r.Context(), folder)
		if folder == "" {
			page.Live = v.nearby.Public()
		}
	}
	page.Freshness = v.freshness(page.Items)
	document, err := render(page)
	if err == nil {
		w.Header().Set(freshnessHeader, page.Freshness)
		document.Serve(w, r, false)
	}
	return err
}

// readme is none if it cannot be read, has yet to be judged, or is withheld.
func (v view) readme(ctx context.Context, folder string) (readme pages.Readme) {
	for _, name := range pages.ReadmeNames {
		file, err := v.openAt(ctx, protocol.Path(path.Join(folder, name)))
		if errors.Is(err, errGone) {
			continue
		}
		if err != nil {
			break
		}
		defer file.close()
		if plan, err := file.plan(); err == nil && plan.Withheld == "" {
			readme, _ = pages.RenderReadme(name, plan.Open(file, file.size))
		}
		break
	}
	return readme
}

// recordings are none if they cannot be read.
func (s *Server) recordings(r *http.Request, site protocol.Site, name protocol.Name) (items []pages.Item) {
	v, err := s.view()
	if err != nil || site != s.Site {
		return nil
	}
	prefix := pages.Recordings + "/" + string(name) + "/"
	files, _ := s.Intake.State.LastPublic(prefix, pages.MostRecordings)
	for _, file := range files {
		if v.allows(file) {
			file.Path = file.Path[len(prefix):]
			items = append(items, v.item(r.Context(), file))
		}
	}
	return items
}
