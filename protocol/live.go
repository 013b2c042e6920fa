package protocol

// Neighbors is home's directory, sent to an agent whenever it changes.
type Neighbors struct {
	Neighbors []Neighbor `json:"neighbors"`
}

// Neighbor is a neighbor server that is connected to home.
type Neighbor struct {
	Grant Grant    `json:"grant"`
	URLs  []string `json:"urls"`
}

func (*Neighbors) verb() string { return "NEIGHBORS" }
