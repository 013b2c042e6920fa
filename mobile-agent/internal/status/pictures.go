package status

import (
	"github.com/fieldcast/fieldcast/mobile-agent/internal/folder"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/state"
	"github.com/fieldcast/fieldcast/protocol"
)

// Pictures are the photos and videos that a publisher should know about. `publish --dry-run` names all.
type Pictures struct {
	// Located are public, and hold a position. Readers get that only if PositionsPublic.
	Located         []protocol.Path `json:"located"`
	PositionsPublic bool            `json:"positions_public"`
	// Withheld would be public, but may hold a position that cannot be taken out.
	Withheld      []protocol.Path `json:"withheld"`
	Unconvertible []protocol.Path `json:"unconvertible"`
	More          bool            `json:"more"`
}

func (p *Pictures) load(st *state.State, rules *folder.Rules) error {
	*p = Pictures{PositionsPublic: rules.PublicPositions(), Located: []protocol.Path{}, Withheld: []protocol.Path{}, Unconvertible: []protocol.Path{}}
	for _, flaw := range []folder.Flaws{folder.Located, folder.Uncleanable, folder.Unconvertible} {
		files, err := st.Flawed(flaw, mostExamples+1)
		if err != nil {
			return err
		}
		p.More = p.More || len(files) > mostExamples
		for _, file := range files[:min(len(files), mostExamples)] {
			p.add(file, flaw)
		}
	}
	return nil
}

// Add lists a file for each of its flaws.
func (p *Pictures) Add(file state.File) {
	for _, flaw := range []folder.Flaws{folder.Located, folder.Uncleanable, folder.Unconvertible} {
		if file.Flaws&flaw != 0 {
			p.add(file, flaw)
		}
	}
}

func (p *Pictures) add(file state.File, flaw folder.Flaws) {
	withheld := file.Flaws&folder.Uncleanable != 0 && !p.PositionsPublic
	switch {
	case flaw == folder.Unconvertible:
		p.Unconvertible = append(p.Unconvertible, file.Path)
	case file.Private:
	case flaw == folder.Uncleanable && withheld:
		p.Withheld = append(p.Withheld, file.Path)
	case flaw == folder.Located && !withheld:
		p.Located = append(p.Located, file.Path)
	}
}

// Lines words them.
func (p Pictures) Lines() (lines []string) {
	fate := "readers get it without that"
	if p.PositionsPublic {
		fate = `readers get that, since the rules say positions = "public"`
	}
	for _, path := range p.Withheld {
		lines = append(lines, string(path)+" is withheld from readers, since it may hold a position that cannot be taken out: save it again without one")
	}
	for _, path := range p.Located {
		lines = append(lines, string(path)+" holds a GPS position; "+fate)
	}
	for _, path := range p.Unconvertible {
		lines = append(lines, string(path)+" cannot be converted, so it has no copy or thumbnail")
	}
	if p.More {
		lines = append(lines, "and more, which publish --dry-run names")
	}
	return lines
}
