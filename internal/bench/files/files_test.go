package files

import (
	"math"
	"reflect"
	"testing"
	"time"
)

func TestAScheduleOverloadsTheLinkAsStated(t *testing.T) {
	s := newSchedule(1, linkA.Capacity)
	if !reflect.DeepEqual(s, newSchedule(1, linkA.Capacity)) || reflect.DeepEqual(s, newSchedule(2, linkA.Capacity)) {
		t.Error("the seed alone must choose the schedule")
	}
	var offered float64
	var reads [staleFiles]float64
	for i, e := range s.events {
		if e.at >= staleLength || i > 0 && e.at < s.events[i-1].at {
			t.Fatalf("event %d is out of order, at %s", i, e.at)
		}
		if e.change {
			offered += float64(s.sizes[e.file])
		} else {
			reads[e.file]++
		}
	}
	if load := offered / linkA.Capacity.Carried(staleLength); math.Abs(load-1.5) > 0.001 {
		t.Errorf("changes come to %.3f times the capacity", load)
	}
	if ratio := reads[0] / reads[3]; ratio < 3.3 || ratio > 4.7 {
		t.Errorf("the first file is read %.1f times as often as the fourth", ratio)
	}
}

func TestTheFloorCountsReadsSoonAfterAChange(t *testing.T) {
	at := func(ms int) time.Duration { return staleWarmUp + time.Duration(ms)*time.Millisecond }
	s := schedule{sizes: []int64{1, 1}, events: []event{
		{at(-200), 0, true}, {at(-100), 0, false}, {at(100), 0, false}, {at(100), 1, false}, {at(300), 0, false}, {at(900), 0, false},
	}}
	if got := s.floor(400 * time.Millisecond); got != 0.25 {
		t.Errorf("got %v", got)
	}
}

func TestABoundNeedsItsRival(t *testing.T) {
	r := row{ours, figure{work: "text", value: 10, bounds: []bound{{rsyncZ, "no more", atMost(1)}}}}
	for want, rival := range map[string]figure{
		"**target met**":              {work: "text", value: 10},
		"**target missed**: no more":  {work: "text", value: 9},
		"no verdict without rsync -z": {work: "other", value: 10},
	} {
		if got := r.verdict([]row{r, {rsyncZ, rival}}); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
