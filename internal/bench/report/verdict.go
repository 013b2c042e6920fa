package report

import (
	"cmp"
	"slices"
	"strings"
)

// Goal is a part of a target, in words, and whether it was reached.
type Goal struct {
	text string
	met  bool
}

// Want returns a goal.
func Want(text string, met bool) Goal { return Goal{text, met} }

// Judge gives the verdict on a target, and names the goals that were missed.
func Judge(goals ...Goal) string {
	var missed []string
	for _, g := range goals {
		if !g.met {
			missed = append(missed, g.text)
		}
	}
	switch {
	case len(goals) == 0:
		return ""
	case len(missed) == 0:
		return "**target met**"
	}
	return "**target missed**: " + strings.Join(missed, ", ")
}

// Median returns the middle one of the values that of gives, or the upper of two.
func Median[T any, V cmp.Ordered](items []T, of func(T) V) V { return of(Middle(items, of)) }

// Middle returns the item that has the Median.
func Middle[T any, V cmp.Ordered](items []T, by func(T) V) T {
	return slices.SortedFunc(slices.Values(items), func(a, b T) int { return cmp.Compare(by(a), by(b)) })[len(items)/2]
}
