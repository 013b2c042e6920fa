package e2e

import (
	"bytes"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/fieldcast/fieldcast/internal/rig"
	"github.com/fieldcast/fieldcast/internal/rtcpeer"
	"github.com/fieldcast/fieldcast/mobile-agent/agent"
	"github.com/fieldcast/fieldcast/protocol"
)

// midnight begins the next day, without the cost of simulating an agent until then.
func (f *virtualField) midnight() {
	f.stopAgent()
	year, month, day := time.Now().Date()
	time.Sleep(time.Until(time.Date(year, month, day+1, 0, 0, 0, 0, time.Local)))
	f.startAgent()
}

// expectHeld checks which classes of traffic status says that the budget holds back.
func (f *virtualField) expectHeld(want string) {
	f.t.Helper()
	b := f.status().Budget
	var held []string
	for _, hold := range b.Holds {
		held = append(held, hold.What)
	}
	if strings.Join(held, " ") != want || b.Used > b.Limit {
		f.t.Fatalf("the budget is %+v; want holds on %q", b, want)
	}
}

func TestALargeUploadLeavesTheReserveAndArrivesInTheEnd(t *testing.T) {
	inVirtualTime(t, func(f *virtualField) {
		log, film, alert := noise("log", 1_000_000), noise("film", 4_000_000), noise("alert", 300_000)
		f.write(".fieldcast.toml", []byte(`urgent = ["alerts/"]`))
		f.write("log", log)
		f.await(time.Minute, "log", log)
		f.write("film", film)
		time.Sleep(time.Minute)
		f.expectHeld("video requests uploads")
		if queue := f.status().Queue; len(queue) != 1 || !strings.Contains(queue[0].Reason, "waits for the budget until") {
			f.t.Errorf("the queue is %+v", queue)
		}

		log = append(log, "a few more rows"...)
		f.write("log", log)
		f.await(10*time.Second, "log", log)
		f.write("alerts/a", alert)
		f.await(10*time.Second, "alerts/a", alert)
		if f.has("film", film) {
			f.t.Error("the film has gone beyond the budget")
		}
		f.midnight()
		f.await(time.Minute, "film", film)
	}, func(c *agent.Config) { c.Budget = "5MB/day" })
}

func TestACrawlerCannotSpendAMonthAndStillGetsItsFile(t *testing.T) {
	inVirtualTime(t, func(f *virtualField) {
		const budget = 30_000_000
		recording := noise("recording", 3_000_000)
		f.write(".fieldcast.toml", []byte(`on_demand = ["recording"]`))
		f.write("recording", recording)
		for days := 0; !f.has("recording", recording); days++ {
			f.midnight()
			log := fmt.Append(nil, "day ", days)
			cost := f.cost(func() {
				time.Sleep(5 * time.Second)
				f.get("recording")
				time.Sleep(30 * time.Second)
				f.write("log", log)
				f.await(10*time.Second, "log", log)
			})
			if cost > budget/12 || days > 5 {
				f.t.Fatalf("on day %d, %d bytes went: %+v", days, cost, f.status().Budget)
			}
		}
	}, func(c *agent.Config) { c.Budget = "30MB/month" })
}

func TestReadersWhoOnlyAskCannotSpendTheBudget(t *testing.T) {
	inVirtualTime(t, func(f *virtualField) {
		ask := func() (cost int64) {
			before := f.status().Budget.Used
			for i := range 1200 {
				f.get(fmt.Sprint("absent", i))
				time.Sleep(time.Second)
			}
			return f.status().Budget.Used - before
		}
		first := ask()
		second := ask()
		if second > first/3 {
			f.t.Errorf("asking cost %d bytes at first, and then still %d", first, second)
		}
		f.expectHeld("requests")
	}, pulling, func(c *agent.Config) { c.Budget = "1MB/day" })
}

func TestAFloodOfSmallFilesWaitsOfflineButUrgentFilesGo(t *testing.T) {
	inVirtualTime(t, func(f *virtualField) {
		f.write(".fieldcast.toml", []byte(`urgent = ["alert"]`))
		for i := range 200 {
			f.write(fmt.Sprint("tiles/", i), noise(fmt.Sprint(i), 20_000))
		}
		time.Sleep(time.Minute)
		f.expectHeld("video requests uploads changes")
		if cost := f.cost(func() { time.Sleep(10 * time.Minute) }); cost > 0 || f.status().Online {
			f.t.Errorf("%d bytes went meanwhile", cost)
		}
		f.write("alert", []byte("flood"))
		f.await(10*time.Second, "alert", []byte("flood"))
		time.Sleep(time.Minute)
		before := f.status()
		time.Sleep(time.Until(before.Budget.Holds[3].Until) + time.Minute)
		if after := f.status(); before.Online || after.Pending.Files >= before.Pending.Files {
			f.t.Errorf("during the hold: %+v; after it: %+v", before.Pending, after.Pending)
		}
	}, func(c *agent.Config) { c.Budget = "4MB/day" })
}

// spendAll restarts the agent with a budget that it has exceeded already.
func (f *virtualField) spendAll() {
	f.stopAgent()
	f.config.Budget = "1KB/month"
	f.startAgent()
	time.Sleep(time.Minute)
}

func TestFilesAreWithdrawnWhileTheBudgetIsSpent(t *testing.T) {
	inVirtualTime(t, func(f *virtualField) {
		f.write(".fieldcast.toml", []byte(`positions = "public"`))
		for _, path := range []string{"names", "draft", "map"} {
			f.write(path, []byte(path))
			f.await(10*time.Second, path, []byte(path))
		}
		f.spendAll()
		if page := f.get("").Body; !bytes.Contains(page, []byte("data budget holds back")) || f.status().Online {
			f.t.Errorf("the agent should be offline, and readers know why: %s", page)
		}
		if cost := f.cost(func() { f.write("news", []byte("can wait")); time.Sleep(time.Hour) }); cost > 0 {
			f.t.Errorf("%d bytes went with nothing to withdraw", cost)
		}
		expectWithdrawal := func(path string, withdraw func()) {
			f.t.Helper()
			cost := f.cost(func() {
				withdraw()
				time.Sleep(15 * time.Second)
				if r := f.get(path); r.Status == http.StatusOK {
					f.t.Errorf("%s is still served", path)
				}
				time.Sleep(10 * time.Minute)
			})
			if cost > 10_000 {
				f.t.Errorf("withdrawing %s cost %d bytes", path, cost)
			}
		}
		expectWithdrawal("names", func() { f.write(".fieldcast.toml", []byte("positions = 'public'\nprivate = ['names']")) })
		expectWithdrawal("draft", func() { f.erase("draft") })
		spent := f.cost(func() {
			f.write(".fieldcast.toml", []byte("private = ['names']"))
			time.Sleep(5 * time.Second)
		})
		if spent == 0 {
			f.t.Error("home was not told that positions are no longer public")
		}
		if f.has("news", []byte("can wait")) {
			f.t.Error("a file has travelled with the withdrawals")
		}
	})
}

func TestEndlessDeletionsCostLittleAndHoldUpNoWithdrawal(t *testing.T) {
	inVirtualTime(t, func(f *virtualField) {
		f.write("names", []byte("names"))
		f.await(10*time.Second, "names", []byte("names"))
		f.spendAll()
		cost := f.cost(func() {
			for range 120 {
				f.write("scratch", []byte("x"))
				time.Sleep(15 * time.Second)
				f.erase("scratch")
				time.Sleep(15 * time.Second)
			}
		})
		if cost > 100_000 {
			f.t.Errorf("an hour of deletions cost %d bytes", cost)
		}
		f.write(".fieldcast.toml", []byte(`private = ["names"]`))
		time.Sleep(10 * time.Second)
		if f.has("names", []byte("names")) {
			f.t.Error("a private file is still served")
		}
	})
}

func TestALinkIsRevokedWhileTheBudgetIsSpent(t *testing.T) {
	t.Parallel()
	f := newField(t)
	f.write(tree{".fieldcast.toml": []byte(`private = ["names"]`), "names": []byte("names"), "draft": []byte("draft"), "map": []byte("map")})
	f.agent.Once(f.folder).OK(t)
	var links []string
	for range 2 {
		links = append(links, strings.TrimSpace(f.agent.Run("share", "names").OK(t)))
	}
	expectStatus := func(url string, want int) {
		t.Helper()
		response := must(http.Get(url))
		defer response.Body.Close()
		if response.StatusCode != want {
			t.Fatalf("%s answers %d, not %d", url, response.StatusCode, want)
		}
	}
	f.agent.Once(f.folder, "--budget", "1KB/month")
	expectStatus(links[0], http.StatusOK)
	f.agent.Run("share", "--revoke", links[0]).OK(t)
	expectStatus(links[0], http.StatusNotFound)

	if err := os.Remove(filepath.Join(f.folder, "draft")); err != nil {
		t.Fatal(err)
	}
	f.agent.Once(f.folder).OK(t)
	expectStatus(f.agent.Status().URL+"draft", http.StatusNotFound)

	f.agent.Publish(f.folder)
	expectStatus(links[1], http.StatusOK)
	f.agent.Run("share", "--revoke", links[1]).OK(t)
	expectStatus(links[1], http.StatusNotFound)
}

func TestAFastLinkLeavesTheReserve(t *testing.T) {
	inVirtualTime(t, func(f *virtualField) {
		f.write(".fieldcast.toml", []byte(`urgent = ["alert"]`))
		f.write("film", noise("film", 2_000_000))
		time.Sleep(10 * time.Second)
		f.write("alert", []byte("flood"))
		f.await(10*time.Second, "alert", []byte("flood"))
	}, func(c *agent.Config) { c.Budget = "1MB/day" })
}

func TestOnceEndsIncompleteAtTheBudgetUntilThatIsLifted(t *testing.T) {
	t.Parallel()
	f := newField(t)
	f.write(tree{"film": noise("film", 2_000_000)})
	for _, budget := range []string{"1MB/month", "1KB/month"} {
		if r := f.agent.Once(f.folder, "--budget", budget); r.Code != 3 || !strings.Contains(r.Stderr, "higher --budget") {
			t.Errorf("%s: exit code %d: %s", budget, r.Code, r.Stderr)
		}
	}
	if out := f.agent.Run("status", "--queue").OK(t); !strings.Contains(out, "is spent") || !strings.Contains(out, "film") {
		t.Errorf("status says %s", out)
	}
	for _, budget := range []string{"500MB", ""} {
		if r := f.agent.Once(f.folder, "--budget", budget); r.Code != 2 || !strings.Contains(r.Stderr, "500MB/day") {
			t.Errorf("%q: exit code %d: %s", budget, r.Code, r.Stderr)
		}
	}
	if r := f.agent.Once(f.folder); r.Code != 3 || !strings.Contains(r.Stderr, "1.0 kB a month is remembered") {
		t.Errorf("without the flag: exit code %d: %s", r.Code, r.Stderr)
	}
	f.agent.Once(f.folder, "--budget", "none").OK(t)
}

func TestAForgottenPlayerAndACrawlerLeaveTheFeedAndTheLogs(t *testing.T) {
	t.Parallel()
	const budget = 20_000_000
	f := newLiveField(t)
	f.write(tree{".fieldcast.toml": []byte(`on_demand = ["archive/"]`), "archive/monday": noise("monday", budget)})
	console := f.agent.Publish(f.folder, "--budget", "20MB/month", "--live-share", "10%")
	feed := f.agent.Start("feed", "wind")
	reader := f.follow(f.home.Server, false)
	awaitNotice := func(words string) {
		t.Helper()
		f.awaitStatus(words, func(s rig.Status) bool { return strings.Contains(fmt.Sprint(s.Budget.Notices), words) })
	}

	f.encode(console, rtcpeer.PublisherConfig{Video: protocol.CodecVP8, Rate: 100_000})
	f.watch(f.neighbor).awaitFrames(5)
	awaitNotice("nobody can watch video")
	rig.Eventually(t, "the crawler is told why it gets nothing", func() bool {
		return bytes.Contains(rig.Get(f.agent.Status().URL+"archive/monday", "Accept", "text/html").Body, []byte("data budget holds this file back"))
	})
	awaitNotice("readers' requests wait")

	if s := f.agent.Status(); s.Live[0].Neighbor == "" {
		t.Errorf("the neighbor has been let go: %+v", s.Live)
	}
	writeLines(feed, "54.1N")
	reader.expect("54.1N")
	logs := tree{"logs/today.csv": noise("rows", 100_000)}
	f.write(logs)
	f.await(logs)
	if b := f.agent.Status().Budget; b.Used > budget/4 || b.Used < f.sent() || b.UrgentOnly {
		t.Errorf("after %d bytes: %+v", f.sent(), b)
	}
}
