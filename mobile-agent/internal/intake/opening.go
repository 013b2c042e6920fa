package intake

// opening is the time in which the agent takes in the folder as it was at the start.
type opening struct {
	// first says that the state has never published. scanned says that the folder has been walked since the start.
	first, scanned bool
	// unsettled has the names that the first scan found, and that have yet to be read.
	unsettled map[string]bool
}

// includes reports whether a file is being read for the first time since it was found at the start.
func (o *opening) includes(name string) bool { return !o.scanned || o.unsettled[name] }

// passed notes the end of a pass, which has left some files settling.
func (o *opening) passed(left settling) {
	unsettled := map[string]bool{}
	for name := range left {
		if o.includes(name) {
			unsettled[name] = true
		}
	}
	o.scanned = true
	o.unsettled = unsettled
}
