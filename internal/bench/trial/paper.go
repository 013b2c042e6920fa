package trial

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"net/http"
	"sync"
	"sync/atomic"
	"time"
	"unicode/utf8"

	"github.com/fieldcast/fieldcast/internal/bench/testbed"
	"github.com/fieldcast/fieldcast/internal/linkmodel"
)

const (
	// PaperFiles is how many files of paperSize the paper's experiment updates.
	PaperFiles, paperSize = 10, 1_000_000
	paperLink             = 10 * linkmodel.Mbit
	// The live flow has the link to itself for paperLead, and is judged over each stretch of paperStretch.
	paperLead, paperStretch = 5 * time.Second, 2 * time.Second
	paperLimit              = 2 * time.Minute
)

// Update is what the paper's experiment measures.
type Update struct {
	// Took is from the first START until home has stored every file.
	Took time.Duration
	// Live is the feed's rate at its reader meanwhile, and Worst that in its worst stretch.
	Live, Worst float64
	Connections Connections
}

// Paper updates files beside a feed that would fill the link by itself.
func Paper(ctx context.Context, setup Setup, system Fieldcast) (u Update, err error) {
	link := linkmodel.Config{Capacity: linkmodel.Steady(paperLink), Buffer: 125_000, RoundTrip: 20 * time.Millisecond}
	err = inBed(ctx, setup, link, func(b *bed) error {
		for i := range PaperFiles {
			if err := b.makeFile(fmt.Sprint(i, ".bin"), paperSize); err != nil {
				return err
			}
		}
		if _, err := system.start(ctx, b, false); err != nil {
			return err
		}
		var (
			workers sync.WaitGroup
			read    counter
		)
		defer workers.Wait()
		ctx, stop := context.WithCancelCause(ctx)
		defer stop(nil)
		workers.Go(func() { stop(b.writeFeed(ctx)) })
		workers.Go(func() { stop(b.readFeed(ctx, &read)) })
		if err := b.Await(ctx, "the feed's first line", func() bool { return read.Load() > 0 }); err != nil {
			return err
		}
		if err := testbed.SleepUntil(ctx, time.Now().Add(paperLead)); err != nil {
			return err
		}
		if err := system.upload(ctx, b); err != nil {
			return err
		}
		u, err = b.followUpdate(ctx, &read)
		return err
	})
	return u, err
}

func (b *bed) followUpdate(ctx context.Context, read *counter) (Update, error) {
	u, start, counts := Update{Worst: math.Inf(1)}, time.Now(), []int64{read.Load()}
	for len(b.logged.Events("stored")) < PaperFiles {
		if u.Took += linkmodel.Tick; u.Took > paperLimit {
			return u, fmt.Errorf("the files had not arrived after %s", paperLimit)
		}
		if err := testbed.SleepUntil(ctx, start.Add(u.Took)); err != nil {
			return u, err
		}
		counts = append(counts, read.Load())
		last := len(counts) - 1
		if from := last - int(paperStretch/linkmodel.Tick); from >= 0 {
			u.Worst = min(u.Worst, float64(counts[last]-counts[from])/paperStretch.Seconds())
		}
		u.Live = float64(counts[last]-counts[0]) / u.Took.Seconds()
	}
	u.Connections = connections(b.logged)
	return u, nil
}

// writeFeed posts a fifth more than the link carries, until ctx ends.
func (b *bed) writeFeed(ctx context.Context) error {
	const period = 10 * time.Millisecond
	random := rand.New(rand.NewPCG(b.Seed, 0))
	body, input := io.Pipe()
	defer body.Close()
	go func() {
		var err error
		for next := time.Now(); err == nil; next = next.Add(period) {
			if err = testbed.SleepUntil(ctx, next); err == nil {
				_, err = input.Write(noiseLines(random, int(1.2*paperLink*period.Seconds())))
			}
		}
		input.CloseWithError(err)
	}()
	response, err := ask(ctx, b.Field.Client(), http.MethodPost, "http://"+agentAddress+"/feed/"+liveName, body)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	return fmt.Errorf("the agent ended the feed with %s", response.Status)
}

// noiseLines returns about size bytes of text that the channel cannot compress: its
// characters are mixed so that the bytes which UTF-8 allows are about equally common.
func noiseLines(random *rand.Rand, size int) (text []byte) {
	for line := 0; len(text) < size; {
		switch kind := random.IntN(136); {
		case len(text)-line >= 1000:
			text = append(text, '\n')
			line = len(text)
		case kind < 94:
			text = append(text, byte('!'+kind))
		case kind < 124:
			text = utf8.AppendRune(text, 0xa0+random.Int32N(0x800-0xa0))
		default:
			text = utf8.AppendRune(text, 0x1000+random.Int32N(0xc000))
		}
	}
	return append(text, '\n')
}

// readFeed reads it on the server's side, until ctx ends.
func (b *bed) readFeed(ctx context.Context, to io.Writer) error {
	for {
		response, err := ask(ctx, b.Server.Client(), http.MethodGet, "http://"+neighborAddress+"/_/feed/"+site+"/"+liveName, nil)
		if err != nil {
			return err
		}
		if response.StatusCode == http.StatusOK {
			size, err := io.Copy(to, response.Body)
			response.Body.Close()
			return fmt.Errorf("the feed ended after %d bytes: %w", size, cmp.Or(err, io.EOF))
		}
		response.Body.Close() // The neighbor has not heard of the feed yet.
		if err := testbed.SleepUntil(ctx, time.Now().Add(50*time.Millisecond)); err != nil {
			return err
		}
	}
}

func ask(ctx context.Context, client *http.Client, method, url string, body io.Reader) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, url, body)
	if err != nil {
		return nil, err
	}
	return client.Do(request)
}

// counter counts the bytes that are written to it.
type counter struct{ atomic.Int64 }

func (c *counter) Write(p []byte) (int, error) {
	c.Add(int64(len(p)))
	return len(p), nil
}
