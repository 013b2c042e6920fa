package state

import (
	"unicode"

	"github.com/fieldcast/fieldcast/protocol"
)

// Occupied reports whether the site has a file at a path, and whether it has files below it.
func (s *State) Occupied(path protocol.Path) (file, folder bool, err error) {
	err = s.db.QueryRow(`SELECT EXISTS (SELECT 1 FROM files WHERE NOT deleted AND path = ?1),
		EXISTS (SELECT 1 FROM files WHERE NOT deleted AND path > ?1 || '/' AND path < ?1 || '0')`, path).Scan(&file, &folder)
	return file, folder, err
}

// Alike returns the site's file at a path or else, if there is one, a file whose path differs only in case.
func (s *State) Alike(path protocol.Path) ([]File, error) {
	const atPath = `NOT deleted AND path = ?`
	found, err := s.files(atPath, path)
	if err != nil || len(found) > 0 {
		return found, err
	}
	spellings, err := s.spellings(path)
	if err != nil {
		return nil, err
	}
	for _, spelling := range spellings {
		found, err := s.files(atPath, spelling)
		if err != nil || len(found) > 0 {
			return found, err
		}
	}
	return nil, nil
}

// spellings returns the ways to write path, in upper and lower case, with which some known path
// begins. It follows the index letter by letter, so that its cost does not grow with the site.
func (s *State) spellings(path protocol.Path) ([]string, error) {
	prefixes := []string{""}
	for _, letter := range path {
		var longer []string
		for _, prefix := range prefixes {
			for _, variant := range cases(letter) {
				candidate := prefix + string(variant)
				var known bool
				// No path holds the byte 0xFF, so it sorts after all that share a prefix.
				err := s.db.QueryRow(`SELECT EXISTS (SELECT 1 FROM files WHERE path >= ? AND path < ?)`, candidate, candidate+"\xff").Scan(&known)
				if err != nil {
					return nil, err
				}
				if known {
					longer = append(longer, candidate)
				}
			}
		}
		prefixes = longer
	}
	return prefixes, nil
}

// cases returns a letter in each of its cases.
func cases(letter rune) []rune {
	all := []rune{letter}
	for other := unicode.SimpleFold(letter); other != letter; other = unicode.SimpleFold(other) {
		all = append(all, other)
	}
	return all
}

// Inherited returns how many files home last had that only an earlier device knew. Their names are unknown here.
func (s *State) Inherited() (files int64, err error) {
	err = s.db.QueryRow(`SELECT inherited FROM settings`).Scan(&files)
	return files, err
}

// SetInherited records that number, and writes nothing if it is unchanged.
func (s *State) SetInherited(files int64) error {
	known, err := s.Inherited()
	if err != nil || known == files {
		return err
	}
	return s.write(`UPDATE settings SET inherited = ?`, files)
}
