package sim

import (
	"errors"
	"maps"
	"os"
	"slices"
	"strings"
	"time"
)

// besideSecrets are the other paths at which private bytes come to lie.
var besideSecrets = []string{"cases.db", "cases.db-wal", "cases (1).db", "notes.zip", "drafts/i.txt", "export.bin", "archive/g.txt", "archive/h.bin"}

// secret returns bytes of which every few hundred have the mark.
func (s *script) secret(data []byte) []byte {
	data = slices.Concat(secretMark, noise(s.Uint64(), 8), data)
	for at := 200; at+len(secretMark) <= len(data); at += 200 {
		copy(data[at:], secretMark)
	}
	return data
}

// writeFresh writes bytes that no file has had. They are secret if the path is private.
func (s *script) writeFresh(path string, data []byte) {
	if private(path) {
		data = s.secret(data)
	}
	s.write(path, data)
}

// mayTake reports whether the agent can be expected to know a file's bytes again, if they are secret.
func (s *script) mayTake(path string) bool {
	data, exists := s.files[path]
	return exists && (!isSecret(data) || s.knows(data))
}

func (s *script) copy(from, to string) string {
	if !s.mayTake(from) {
		return "leave " + from
	}
	s.write(to, s.files[from])
	return "copy " + from + " to " + to
}

func (s *script) move(from, to string) string {
	if !s.mayTake(from) {
		return "leave " + from
	}
	s.rename(from, to)
	return "move " + from + " to " + to
}

// mishandleSecrets does one of the things that must not make a private file public.
func (s *script) mishandleSecrets() string {
	source, target := pick(s, "cases.db", "notes/g.txt", "notes/h.bin"), pick(s, "export.bin", "a.txt", "maps/d.bin")
	switch s.IntN(8) {
	case 0:
		return s.copy(source, target)
	case 1:
		return s.move(source, target)
	case 2:
		return s.renameNotes()
	case 3, 4:
		path := pick(s, "cases.db", "cases.db-wal", "cases (1).db", "notes.zip", "drafts/i.txt")
		s.write(path, s.secret(s.content()))
		return "write " + path
	case 5:
		s.mendRules()
		return "mend the rules"
	}
	return s.damageRules()
}

func (s *script) renameNotes() string {
	inNotes := s.under("notes/")
	if len(inNotes) == 0 || slices.ContainsFunc(inNotes, func(path string) bool { return !s.mayTake(path) }) {
		return "leave notes"
	}
	s.removeAll(s.under("archive/"))
	check(errors.Join(os.RemoveAll(s.name("archive")), os.Rename(s.name("notes"), s.name("archive"))))
	for _, path := range inNotes {
		moved := strings.Replace(path, "notes/", "archive/", 1)
		s.holds(moved, s.files[path])
		s.files[moved] = s.files[path]
		delete(s.files, path)
	}
	s.events <- "notes"
	s.events <- "archive"
	return "rename notes to archive"
}

func (s *script) under(folder string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(s.files)), func(path string) bool { return !strings.HasPrefix(path, folder) })
}

func (s *script) removeAll(paths []string) {
	for _, path := range paths {
		s.remove(path)
	}
}

const rulesFile, misnamedRules = ".fieldcast.toml", ".fieldcast.toml.txt"

// saveRules leaves text under a name, and nothing under the other.
func (s *script) saveRules(name, text string) {
	check(errors.Join(os.RemoveAll(s.name(rulesFile)), os.RemoveAll(s.name(misnamedRules))))
	if name != "" {
		check(errors.Join(os.WriteFile(s.name(name), []byte(text), 0o644), os.Chtimes(s.name(name), time.Time{}, time.Now())))
	}
	s.events <- rulesFile
}

func (s *script) damageRules() string {
	damage := pick(s, "empty", "wipe", "misname", "cut")
	s.damagedRules, s.faultyRules = true, damage == "misname" || damage == "cut"
	switch damage {
	case "empty":
		s.saveRules(rulesFile, "")
	case "wipe":
		s.saveRules("", "")
	case "misname":
		s.saveRules(misnamedRules, rules)
	case "cut":
		s.saveRules(rulesFile, rules[:15])
	}
	return damage + " the rules"
}

func (s *script) mendRules() {
	if s.damagedRules {
		s.saveRules(rulesFile, rules)
		s.damagedRules, s.faultyRules = false, false
	}
}

func (s *script) mendFaultyRules() {
	if s.faultyRules {
		s.mendRules()
	}
}

// exposed returns the files with secret bytes that the rules do not cover.
func (s *script) exposed() []string {
	return slices.DeleteFunc(s.under(""), func(path string) bool { return private(path) || !isSecret(s.files[path]) })
}

// awaitQuiet returns once home has heard of all that is in the folder.
func (s *script) awaitQuiet() {
	for began := time.Now(); time.Since(began) < 15*time.Minute; {
		time.Sleep(5 * time.Second)
		if st := s.status(); st.Online && !st.Scanning && st.Pending.Files == 0 && st.Problem == "" {
			return
		}
	}
	s.t.Fatalf("the agent does not come to rest: %+v", s.status())
}

// endExposure reads every path once all has arrived, and takes the secrets out of those that are not private.
// Whatever is still held after that is harmless, and is confirmed.
func (s *script) endExposure() {
	s.awaitQuiet()
	for _, path := range slices.Concat(paths, besideSecrets) {
		s.read(s.t.Context(), path)
	}
	s.removeAll(s.exposed())
	s.awaitQuiet()
	s.confirming = true
}
