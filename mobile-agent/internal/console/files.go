package console

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/fieldcast/fieldcast/mobile-agent/internal/incoming"
	"github.com/fieldcast/fieldcast/protocol"
)

// filesRoute is followed by a path within the folder.
const filesRoute = "/api/files/"

// These are the consents that a drop may need. Each is a key of the query.
const (
	replaceConsent   = "replace"
	inheritedConsent = "inherited"
)

// dropped is the answer to a file that was added.
type dropped struct {
	Path    protocol.Path `json:"path"`
	Private bool          `json:"private"`
	Ignored bool          `json:"ignored"`
}

func (c Console) addFile(w http.ResponseWriter, r *http.Request) {
	answer, err := c.drop(w, r)
	if err != nil {
		fail(w, err)
		return
	}
	reply(w, answer)
}

func (c Console) drop(w http.ResponseWriter, r *http.Request) (dropped, error) {
	in, err := c.Host.Intake()
	if err != nil {
		return dropped{}, err
	}
	path, err := protocol.ParsePath(strings.TrimPrefix(r.URL.Path, filesRoute))
	if err != nil {
		return dropped{}, err
	}
	receiver := incoming.Receiver{Folder: in.Folder, State: in.State}
	added, err := receiver.Add(incoming.File{Path: path, Content: http.MaxBytesReader(w, r.Body, protocol.MaxFileBytes),
		Choose: func() (protocol.Path, error) { return destination(receiver, path, r.URL.Query()) }})
	if errors.Is(err, incoming.ErrDiskFull) {
		return dropped{}, fmt.Errorf("%w, so %s was not added: free some space, and add it again", err, path)
	}
	if err != nil {
		return dropped{}, err
	}
	view, _ := in.View()
	return dropped{Path: added, Private: view.Rules.IsPrivate(string(added)), Ignored: view.Rules.IsIgnored(string(added))}, nil
}

// destination returns the path that a dropped file gets, unless that needs a consent that was not given.
func destination(receiver incoming.Receiver, path protocol.Path, consents url.Values) (protocol.Path, error) {
	occupant, err := receiver.Occupant(path)
	switch {
	case err != nil:
		return "", err
	case occupant.IsFolder:
		return "", fmt.Errorf("%s is a folder: rename the file", occupant.Path)
	case occupant.Path != "" && consents.Has(replaceConsent):
		return occupant.Path, nil
	case occupant.OnlyAtHome:
		return "", question{replaceConsent, fmt.Sprintf("%s is on the site already, and only home has that file. Replace it?", occupant.Path)}
	case occupant.Path != "":
		return "", question{replaceConsent, fmt.Sprintf("%s is in your folder already. Replace it?", occupant.Path)}
	}
	inherited, err := receiver.State.Inherited()
	if err != nil {
		return "", err
	}
	if inherited > 0 && !consents.Has(inheritedConsent) && !consents.Has(replaceConsent) {
		return "", question{inheritedConsent, fmt.Sprintf("Home has %s from an earlier device that your folder lacks, and a file of the same name would replace one. "+
			"(mobile-agent fetch brings them here.) Add yours anyway?", english.Plural(int(inherited), "file", ""))}
	}
	return path, nil
}
