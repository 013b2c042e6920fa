package protocol

// Lost names up to MaxEntries versions that home lacks and the agent cannot send: a server
// once acknowledged them, and they have since left the folder. Home lists each in Stats.Found
// if it gets the content in another way during the session.
type Lost struct {
	Versions []Version `json:"versions"`
}

func (*Lost) verb() string { return "LOST" }
