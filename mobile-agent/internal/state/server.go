package state

// Server is who acknowledges versions. The zero value is home.
type Server struct {
	// Public says that a mirror may not have private files.
	Mirror, Public bool
}

// Hears reports whether the server is told of a version. A mirror hears of none that the folder
// cannot give, and a public one of no name that has always been private.
func (s Server) Hears(f File) bool {
	absent, unnamed := f.Stamp == Kept && !f.Deleted, (f.Private || f.Deleted) && !f.wasPublic
	return (!s.Mirror || !absent) && (!s.Public || !unnamed)
}

// Exposes reports whether the server is told that a private or deleted file has been public. A trusted
// mirror may have missed that, and must know it to tell the public mirrors of the change.
func (s Server) Exposes(f File) bool { return s.Mirror && !s.Public && f.wasPublic }

// Takes reports whether the server's word settles a version.
func (s Server) Takes(f File) bool { return s.Hears(f) && (!s.Public || !f.Private || f.Deleted) }

// takes is Takes for a row, with Mirror as ?2 and Public as ?3.
const takes = `NOT (?2 AND stamp = '` + Kept + `' AND NOT deleted) AND NOT (?3 AND ` + secret + `)`

const secret = `iif(deleted, NOT hide, private)`

// OwesPrivate reports whether any change is pending that a public mirror would not take.
func (s *State) OwesPrivate() (owes bool, err error) {
	err = s.db.QueryRow(`SELECT EXISTS (SELECT 1 FROM files WHERE owed IS NOT NULL AND ` + secret + `)`).Scan(&owes)
	return owes, err
}
