package budget

import (
	"strings"
	"testing"
	"time"

	"github.com/fieldcast/fieldcast/protocol"
)

const (
	kB = 1000
	MB = 1000 * kB
	GB = 1000 * MB
	// greedy is a demand for a minute that no budget here can meet.
	greedy = 60 * MB
)

var vessel = Settings{Budget: Allowance{2 * GB, true}, LiveShare: 50, Pull: defaults.Pull}

// The idle link, a neighbor's probes and a slow feed, and a log, as bytes a minute.
const keepAlives, quietFeed, logRows = 900, 5000, 300

func april(day, hour int) time.Time { return time.Date(2027, time.April, day, hour, 0, 0, 0, time.UTC) }

// spend takes as much of a demand as the policy allows, and returns that.
func (s *Standing) spend(class Class, demand int64) int64 {
	bytes := min(demand, s.Room(class))
	cost := s.cost(class, bytes)
	s.Today = s.Today.Plus(cost)
	s.Month = s.Month.Plus(cost)
	return bytes
}

// period is what each class got in a whole period, under a steady demand for each minute.
type period struct {
	Standing
	byDay map[int]*[classCount]int64
	// refused counts the minutes in which a class got less than it asked for, and openings how often it reopened.
	refused, openings [classCount]int
}

func runPeriod(t *testing.T, settings Settings, demand [classCount]int64) *period {
	t.Helper()
	p := &period{Standing: Standing{Settings: settings, Now: april(1, 0)}, byDay: map[int]*[classCount]int64{}}
	var promised [classCount]time.Time
	for now, end := p.Now, p.Resets(); now.Before(end); now = now.Add(time.Minute) {
		p.Standing = p.at(now)
		if p.byDay[now.Day()] == nil {
			p.byDay[now.Day()] = &[classCount]int64{}
		}
		for class := range classCount {
			if p.Room(class) > 0 && !promised[class].IsZero() {
				if now.Before(promised[class]) {
					t.Fatalf("%s was to wait until %s, and went at %s", class, promised[class], now)
				}
				promised[class] = time.Time{}
				p.openings[class]++
			}
			got := p.spend(class, demand[class])
			p.byDay[now.Day()][class] += got
			if got < demand[class] {
				p.refused[class]++
			}
			if promised[class].IsZero() && p.Room(class) == 0 {
				promised[class] = p.Hold(class).Until
			}
		}
	}
	if used := p.Within(settings.Budget).Total; used > settings.Budget.Bytes {
		t.Errorf("%d bytes were spent of %s", used, settings.Budget)
	}
	return p
}

func TestNoFloodStarvesWhatMatters(t *testing.T) {
	for name, floods := range map[string][]Class{
		"a forgotten tab and a crawler": {Video, Requests},
		"a large upload":                {Uploads},
		"small files":                   {Changes},
		"a chatty feed":                 {Feeds},
		"urgent files":                  {Urgent},
		"all but feeds":                 {Video, Requests, Uploads, Changes, Urgent},
	} {
		for _, settings := range []Settings{vessel, {Budget: Allowance{Bytes: 100 * MB}, LiveShare: 100}} {
			t.Run(name+"/"+settings.Budget.Period(), func(t *testing.T) {
				demand := [classCount]int64{Changes: keepAlives + logRows, Feeds: quietFeed, Urgent: 2 * kB}
				for _, class := range floods {
					demand[class] = greedy
				}
				p := runPeriod(t, settings, demand)
				for _, class := range []Class{Changes, Feeds, Urgent} {
					if demand[class] != greedy && p.refused[class] > 0 {
						t.Errorf("%s had to wait for %d minutes", class, p.refused[class])
					}
				}
			})
		}
	}
}

func TestAFloodedRationStillComesEachDay(t *testing.T) {
	p := runPeriod(t, vessel, [classCount]int64{Uploads: greedy, Changes: greedy, Feeds: greedy})
	for day, got := range p.byDay {
		if got[Changes] < 4*MB || got[Feeds] < 8*MB {
			t.Errorf("on day %d, changes got %d bytes and feeds %d", day, got[Changes], got[Feeds])
		}
	}
	if p.openings[Feeds] < 23*30 {
		t.Errorf("feeds reopened %d times, and so not every hour", p.openings[Feeds])
	}
}

func TestAnAudienceIsSpreadOverTheMonth(t *testing.T) {
	p := runPeriod(t, vessel, [classCount]int64{Video: greedy, Requests: greedy, Changes: keepAlives, Feeds: quietFeed})
	for day, got := range p.byDay {
		if got[Video] < 15*MB || got[Requests] < 5*MB || got[Video]+got[Requests] > 150*MB {
			t.Errorf("on day %d, video got %d bytes and requests %d", day, got[Video], got[Requests])
		}
	}
	if p.openings[Video] > 30 {
		t.Errorf("video stopped and started %d times", p.openings[Video])
	}
	if p.Room(Uploads) == 0 {
		t.Error("the audience has left nothing for the publisher's own files")
	}
}

func TestWhatWasSavedUpCannotGoInADay(t *testing.T) {
	s := Standing{Settings: vessel, Now: april(28, 0)}
	s.Pull = Allowance{}
	if got := s.spend(Video, 2*GB) + s.spend(Requests, 2*GB) + s.spend(Feeds, 2*GB); got > 2*GB/3 {
		t.Errorf("an audience spent %d bytes at once", got)
	}
}

func TestTheAudienceRunsOutFirst(t *testing.T) {
	s := Standing{Settings: vessel, Now: april(10, 12)}
	s.spend(Uploads, s.Room(Uploads)-MB)
	if s.Hold(Video) == nil || s.Hold(Requests) == nil || s.Hold(Uploads) != nil {
		t.Errorf("the holds are %v", s.Holds())
	}
}

func TestAReporterGetsAUsefulShareAtOnce(t *testing.T) {
	for hour, want := range map[int]int64{0: 125 * MB, 9: 166 * MB, 19: 250 * MB} {
		s := Standing{Settings: Settings{Budget: Allowance{Bytes: 500 * MB}, LiveShare: 50}, Now: april(7, hour)}
		if got := s.Room(Video); got/MB != want/MB {
			t.Errorf("at %d o'clock video may use %d bytes, not %d", hour, got, want)
		}
	}
}

func TestALoweredBudgetStillLastsToTheEnd(t *testing.T) {
	s := Standing{Settings: vessel, Now: april(11, 0)}
	s.Month.Total = 1900 * MB
	for day := 11; day <= 30; day++ {
		s = s.at(april(day, 23))
		if s.spend(Uploads, greedy) > 0 || s.spend(Feeds, greedy) < MB || s.spend(Changes, greedy) < MB || s.Room(Urgent) < 10*MB {
			t.Fatalf("on day %d: %+v", day, s.Today)
		}
	}
}

func TestAHoldNamesItsCauseAndItsEnd(t *testing.T) {
	for _, c := range []struct {
		spent, held Class
		until       time.Time
		words       string
	}{
		{Video, Video, april(4, 0), "nobody can watch video until 4 April 00:00, unless publish gets a higher --live-share"},
		{Requests, Requests, april(4, 0), "readers' requests wait until 4 April 00:00, unless publish gets a higher --budget"},
		{Uploads, Video, april(9, 0), "is kept for what matters more"},
		{Uploads, Uploads, april(4, 0), "large files wait"},
		{Changes, Changes, april(3, 10), "connects only for urgent files and withdrawals"},
	} {
		s := Standing{Settings: vessel, Now: april(3, 9).Add(30 * time.Minute)}
		s.spend(c.spent, 2*GB)
		if h := s.Hold(c.held); h == nil || !h.Until.Equal(c.until) || !strings.Contains(h.Error(), c.words) {
			t.Errorf("after %s, the hold on %s is %v", c.spent, c.held, h)
		}
	}
}

func TestWaitsAreThoseOfRequestsAndLargeFiles(t *testing.T) {
	s := Standing{Settings: defaults, Now: april(3, 23)}
	if got := s.Waits(); got != (protocol.Waits{}) {
		t.Errorf("with nothing spent: %+v", got)
	}
	s.spend(Requests, 2*GB)
	if got := s.Waits(); got != (protocol.Waits{Requests: 3600}) || !strings.Contains(s.Hold(Requests).Error(), "--pull-limit") {
		t.Errorf("at the pull limit: %+v, %v", got, s.Holds())
	}
	s.Budget = Allowance{GB, true}
	const untilMay = 27*24*3600 + 3600
	if got := s.Waits(); got != (protocol.Waits{Requests: untilMay, Changes: untilMay}) {
		t.Errorf("with all spent: %+v", got)
	}
}
