package local

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/fieldcast/fieldcast/internal/backoff"
	"github.com/fieldcast/fieldcast/internal/statedir"
)

// BackgroundCommand is the hidden command that runs an agent for others.
const BackgroundCommand = "background"

// Share calls attach with the agent of dir or, if there is none, start. It tries
// again for a while if they fail with ErrNoAgent or statedir.ErrLocked, as they do
// when an agent is just starting or stopping.
func Share(ctx context.Context, dir string, attach func(Agent) error, start func() error) error {
	for deadline := time.Now().Add(patience); ; backoff.Sleep(ctx, 50*time.Millisecond) {
		agent, err := Find(dir)
		if err == nil {
			err = attach(agent)
		}
		if errors.Is(err, ErrNoAgent) {
			err = start()
		}
		if ctx.Err() != nil && (errors.Is(err, ErrNoAgent) || errors.Is(err, statedir.ErrLocked)) {
			return nil
		}
		if !errors.Is(err, ErrNoAgent) && !errors.Is(err, statedir.ErrLocked) || time.Now().After(deadline) {
			return err
		}
	}
}

// Use runs work with the agent of dir, which it starts in the background if there
// is none. The agent's warnings go to log.
func Use(ctx context.Context, dir string, log io.Writer, work func(context.Context, Agent) error) error {
	background := &background{dir: dir}
	return Share(ctx, dir, func(agent Agent) error {
		// The lease outlasts the work, so that the work can end in good order.
		lease, release := context.WithCancel(context.WithoutCancel(ctx))
		defer release()
		working, stop := context.WithCancel(ctx)
		defer stop()
		var result chan error
		err := agent.Attach(lease, Request{}, log, func(Addresses) {
			result = make(chan error, 1)
			go func() {
				result <- work(working, agent)
				release()
			}()
		})
		if stop(); result != nil {
			if failure := <-result; err == nil {
				err = failure
			}
		}
		return err
	}, background.start)
}

// background is an agent in a process of its own, since it may outlive the command
// that started it.
type background struct {
	dir   string
	ended chan error
}

// start sees to it that the process runs, and returns ErrNoAgent unless it failed.
func (b *background) start() error {
	logName := filepath.Join(b.dir, "agent.log")
	if b.ended != nil {
		select {
		case failure := <-b.ended:
			if failure != nil {
				text, _ := os.ReadFile(logName) // Without it, the exit status remains.
				lines := strings.Split(strings.TrimSpace(string(text)), "\n")
				return fmt.Errorf("cannot start an agent (%w): %s", failure, lines[len(lines)-1])
			}
		default:
			return ErrNoAgent
		}
	}
	program, err := os.Executable()
	if err != nil {
		return err
	}
	log, err := os.OpenFile(logName, os.O_WRONLY|os.O_CREATE|os.O_TRUNC|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	command := exec.Command(program, BackgroundCommand, "--state", b.dir)
	command.Stderr, command.SysProcAttr = log, detached()
	if err := command.Start(); err != nil {
		return err
	}
	ended := make(chan error, 1)
	go func() { ended <- command.Wait() }()
	b.ended = ended
	return ErrNoAgent
}
