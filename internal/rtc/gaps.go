package rtc

import (
	"slices"
	"time"
)

const (
	// maxGaps bounds the packets being asked for. A longer gap is an outage, which
	// a keyframe repairs more cheaply.
	maxGaps = 256
	// reorderWait is how long a packet may be merely late.
	reorderWait = 15 * time.Millisecond
	// The wait for a repair starts at firstRetry and doubles, which suits short
	// round trips and costs a satellite link only a few repeats.
	firstRetry = 150 * time.Millisecond
	maxAsks    = 4
)

// gaps are the packets of a track that have not arrived, oldest first.
type gaps []gap

type gap struct {
	index int64
	asks  int
	next  time.Time
}

// note records that index arrived when highest was the highest so far.
func (g *gaps) note(highest, index int64) {
	switch {
	case index < highest:
		*g = slices.DeleteFunc(*g, func(one gap) bool { return one.index == index })
	case index-highest-1 > maxGaps:
		*g = nil
	default:
		for lost := highest + 1; lost < index; lost++ {
			*g = append(*g, gap{index: lost, next: time.Now().Add(reorderWait)})
		}
		*g = (*g)[max(len(*g)-maxGaps, 0):]
	}
}

// due returns the packets to ask for now.
func (g *gaps) due(now time.Time) (indexes []int64) {
	for i := range *g {
		if one := &(*g)[i]; !now.Before(one.next) {
			indexes = append(indexes, one.index)
			one.next = now.Add(firstRetry << one.asks)
			one.asks++
		}
	}
	*g = slices.DeleteFunc(*g, func(one gap) bool { return one.asks == maxAsks })
	return indexes
}
