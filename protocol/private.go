package protocol

// Hide makes paths private at once, ahead of the ANNOUNCE that will bring these versions.
type Hide struct {
	Paths map[Path]Version `json:"paths"`
	// Signature lets a mirror pass the paths on. Home needs none.
	Signature Signature `json:"signature,omitzero"`
}

// Links lists all of a site's private links that hold. Home answers with Linked.
type Links struct {
	// Serial rises with each change.
	Serial int64  `json:"serial"`
	Links  []Link `json:"links"`
}

// Link lets whoever has a token read one file, folder, stream or feed.
type Link struct {
	// Digest is that of the token, which home never stores.
	Digest Digest `json:"digest"`
	// A link is for one of these. All is the whole folder.
	Path Path `json:"path,omitempty"`
	All  bool `json:"all,omitzero"`
	Live Name `json:"live,omitempty"`
	// Seconds is how much longer it holds. Home never lengthens a link that it knows.
	Seconds int64 `json:"seconds"`
}

// Linked says that home has the links of this serial on disk, and no others.
type Linked struct {
	Serial int64 `json:"serial"`
}

// Check fails unless l is well formed.
func (l *Links) Check() error {
	if len(l.Links) > MaxLinks {
		return Errorf(CodeTooLarge, "a site has at most %d links", MaxLinks)
	}
	for _, link := range l.Links {
		if files := link.Path != "" || link.All; files == (link.Live != "") || link.Path != "" && link.All || link.Seconds < 0 || link.Seconds > MaxNumber {
			return Errorf(CodeBadMessage, "a link has one of path, all and live, and a time")
		}
	}
	return nil
}

func (*Hide) verb() string   { return "HIDE" }
func (*Links) verb() string  { return "LINKS" }
func (*Linked) verb() string { return "LINKED" }
