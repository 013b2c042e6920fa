package session

import (
	"math"
	"time"

	"github.com/fieldcast/fieldcast/mobile-agent/internal/budget"
	"github.com/fieldcast/fieldcast/mobile-agent/internal/status"
)

// forecastEvery bounds how often the queue is put in order for people to see.
const forecastEvery = 250 * time.Millisecond

func (s *session) report(now time.Time, refusal error) {
	busy := s.dispatcher.Busy()
	if !busy || now.Sub(s.forecasted) >= forecastEvery {
		s.queue, s.forecasted = s.forecast(), now
	}
	s.update(func(r *Report) {
		r.Connections = status.Connections{Limit: s.decision.Limit, Active: s.dispatcher.Active(), Ceiling: s.ceiling, Reason: s.decision.Reason}
		_, r.Arrived = s.sender.Received()
		r.Problem, r.Queue, r.Governor = refusal, s.queue, "there is nothing to upload just now"
		if s.paused {
			r.Governor = "uploads are paused; resume them in the console"
		} else if hold := s.barred(); hold != nil {
			r.Governor = "what is left to upload " + status.WaitsForBudget(hold)
		} else if busy {
			r.Governor = s.governor.Explain(s.sample)
		}
	})
}

// forecast supposes that the files go one after another, at the rate of late.
func (s *session) forecast() []status.Queued {
	requests, running := s.dispatcher.Outlook(status.QueueLength)
	queue := make([]status.Queued, len(requests))
	rate, _ := s.sender.Rate()
	var ahead int64
	for i, r := range requests {
		queue[i] = status.Queued{Path: r.Path, Bytes: r.Remaining(), Size: r.Size, Urgent: r.Urgent, Sending: i < running, Reason: s.Order.Reason(r)}
		ahead += r.Remaining()
		if hold := s.holds[budget.Class(r.Account)]; hold != nil {
			queue[i].Reason = status.WaitsForBudget(hold)
		} else if rate > 0 && s.decision.Limit > 0 {
			queue[i].Seconds = int64(math.Ceil(float64(ahead)/rate + s.sample.RoundTrip.Seconds()))
		}
	}
	return queue
}
