package intake

import "time"

// rests are the files under [every] that were lately recorded, by name. They are not kept across a
// restart, since the clock may be wrong.
type rests map[string]rest

type rest struct {
	until time.Time
	// changed says that the file is to be looked at then.
	changed bool
}

// postpone reports whether a change to a file has to wait.
func (r rests) postpone(name string) bool {
	resting := time.Now().Before(r[name].until)
	if resting {
		r[name] = rest{r[name].until, true}
	}
	return resting
}

// addDue ends the rests that are over, and names those of their files that have changed.
func (r rests) addDue(now time.Time, names map[string]hint) {
	for name, rest := range r {
		if now.Before(rest.until) {
			continue
		}
		if delete(r, name); rest.changed {
			names[name] = max(names[name], touched)
		}
	}
}

// changedNames returns those of the files that have changed.
func (r rests) changedNames() (names []string) {
	for name, rest := range r {
		if rest.changed {
			names = append(names, name)
		}
	}
	return names
}

// next is when to call addDue, or zero.
func (r rests) next() (due time.Time) {
	for _, rest := range r {
		if rest.changed {
			due = earliest(due, rest.until)
		}
	}
	return due
}
