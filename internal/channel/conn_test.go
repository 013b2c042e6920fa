package channel

import (
	"context"
	"errors"
	"reflect"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/coder/websocket"

	"github.com/fieldcast/fieldcast/protocol"
)

func TestIdleChannelLastsAndCostsLittle(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.laptop.Shape(0, 300*time.Millisecond)
		agent, home := w.session()
		atAgent, atHome := receiving(agent), receiving(home)
		before := w.laptop.Sent()
		time.Sleep(time.Hour)
		if err := errors.Join(context.Cause(agent.Context()), context.Cause(home.Context())); err != nil {
			t.Fatal(err)
		}
		if cost := w.laptop.Sent() - before; cost > 10_000 || len(atAgent)+len(atHome) > 0 {
			t.Errorf("an hour cost %d bytes, and %d messages came up", cost, len(atAgent)+len(atHome))
		}
	})
}

func TestBothSidesNoticeSilence(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		agent, home := w.session()
		atAgent, atHome := receiving(agent), receiving(home)
		w.laptop.Silence()
		began := time.Now()
		<-atAgent
		<-atHome
		if !errors.Is(agent.Send(&protocol.Ping{}), ErrSilent) || !errors.Is(context.Cause(home.Context()), ErrSilent) || time.Since(began) != Silence {
			t.Errorf("after %s: %v and %v", time.Since(began), context.Cause(agent.Context()), context.Cause(home.Context()))
		}
	})
}

func TestShortOutageIsRiddenOut(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		agent, home := w.session()
		receiving(agent)
		w.laptop.Silence()
		time.AfterFunc(Silence-time.Second, w.laptop.Restore)
		_ = agent.Send(&protocol.Suspend{Transfer: 7})
		if got := <-receiving(home); !reflect.DeepEqual(got, &protocol.Suspend{Transfer: 7}) {
			t.Errorf("got %v", got)
		}
	})
}

func TestLongMessageOnASlowLinkIsNotSilence(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		agent, home := w.session()
		atHome := receiving(home)
		receiving(agent)
		w.laptop.Shape(1200, 0) // A satellite phone.
		began, sent := time.Now(), bulky(3000)
		_ = agent.SendBulk(sent)
		if got := <-atHome; !reflect.DeepEqual(got, sent) || time.Since(began) < 2*Silence {
			t.Errorf("after %s the agent has %v and home %v", time.Since(began), context.Cause(agent.Context()), context.Cause(home.Context()))
		}
	})
}

func TestShortMessagesOvertakeBulkAndKeepTheirOrder(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		const pages, shorts = 5, 10
		agent, home := w.session()
		w.laptop.Shape(10_000, 0)
		for range pages {
			go func() { _ = agent.SendBulk(bulky(protocol.MaxEntries)) }()
		}
		synctest.Wait()
		for i := range protocol.Transfer(shorts) {
			_ = agent.Send(&protocol.Suspend{Transfer: i})
		}
		var order string
		for range pages + shorts {
			if m, short := must(home.Receive()).(*protocol.Suspend); short {
				order += string(rune('0' + m.Transfer))
			} else {
				order += "B"
			}
		}
		if order != "B0123456789BBBB" {
			t.Errorf("they arrived as %s", order)
		}
	})
}

func TestSenderWaitsForAPeerThatLags(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		const messages = 20_000
		agent, home := w.session()
		done := make(chan struct{})
		go func() {
			defer close(done)
			for i := range protocol.Transfer(messages) {
				_ = agent.Send(&protocol.Suspend{Transfer: i})
			}
		}()
		synctest.Wait()
		select {
		case <-done:
			t.Fatal("everything was buffered")
		default:
		}
		for i := range protocol.Transfer(messages) {
			if got := must(expect[*protocol.Suspend](home)); got.Transfer != i {
				t.Fatalf("message %d came in place of %d", got.Transfer, i)
			}
		}
	})
}

func TestPeerThatNeverReadsIsDropped(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		_, home := w.session()
		time.AfterFunc(time.Hour, func() { home.Close(nil) })
		var err error
		for err == nil {
			err = home.Send(bulky(protocol.MaxEntries))
		}
		if !errors.Is(err, ErrSilent) {
			t.Errorf("the sender was stuck until: %v", err)
		}
	})
}

func TestRefusalReachesThePeerAndIsTheCause(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.laptop.Shape(0, 100*time.Millisecond)
		agent, home := w.session()
		atAgent, atHome := receiving(agent), receiving(home)
		synctest.Wait()
		go home.Close(protocol.Errorf(protocol.CodeFenced, "another device joined"))
		<-atAgent
		agent.Close(nil)
		<-atHome
		for side, conn := range map[string]*Conn{"agent": agent, "home": home} {
			if _, err := conn.Receive(); protocol.CodeOf(err) != protocol.CodeFenced {
				t.Errorf("%s has %v", side, err)
			}
		}
	})
}

func TestCloseDoesNotWaitForADeadPeer(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		_, home := w.session()
		receiving(home)
		synctest.Wait()
		w.laptop.Silence()
		began := time.Now()
		home.Close(protocol.Errorf(protocol.CodeReplaced, "a newer session"))
		if took := time.Since(began); took > farewell {
			t.Errorf("it took %s", took)
		}
	})
}

func TestUnknownVerbIsSkippedAndAHugeMessageIsNot(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		agent, home := w.session()
		receiving(agent)
		huge := `SUSPEND {"transfer":2,"pad":"` + strings.Repeat("a", protocol.MaxMessageBytes) + `"}` // It compresses to 1 KB.
		for _, text := range []string{`TELEPORT {}`, `SUSPEND {"transfer":1}`, huge} {
			_ = agent.socket.Write(t.Context(), websocket.MessageText, []byte(text))
		}
		if got := must(expect[*protocol.Suspend](home)); got.Transfer != 1 {
			t.Errorf("got %+v", got)
		}
		if m, err := home.Receive(); err == nil {
			t.Errorf("got %+v", m)
		}
	})
}
