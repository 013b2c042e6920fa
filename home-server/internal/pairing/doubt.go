package pairing

import (
	"errors"
	"fmt"
)

// Problem is a way in which a catalog and a store fail to belong together.
type Problem int

// The problems.
const (
	NoProblem Problem = iota
	// LostCatalog is one that is missing, empty or damaged, beside content.
	LostCatalog
	// ForeignCatalog is another home's.
	ForeignCatalog
	// OlderCatalog is an earlier copy of the right one.
	OlderCatalog
	// MissingContent is a store that lacks most of what the catalog names.
	MissingContent
)

// Doubt is a refusal to use a catalog. Its text names the remedy.
type Doubt struct {
	Problem Problem
	text    string
}

func (d *Doubt) Error() string { return d.text }

// ProblemOf returns NoProblem unless err is a *Doubt.
func ProblemOf(err error) Problem {
	if found, ok := errors.AsType[*Doubt](err); ok {
		return found.Problem
	}
	return NoProblem
}

func doubt(store Store, problem Problem, finding string, args ...any) error {
	return &Doubt{Problem: problem, text: fmt.Sprintf(finding, args...) + ", so nothing was changed: " + store.Remedy(problem)}
}

// Lost returns the refusal for a catalog that cannot be opened for a cause.
func Lost(store Store, cause error) error { return doubt(store, LostCatalog, "%v", cause) }
