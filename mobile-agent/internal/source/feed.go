// Package source publishes to a running agent: a stream through ffmpeg, or lines
// as a feed.
package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
)

// Feed sends lines to the agent's feed address url, each as soon as it is read.
// It returns nil when ctx ends, or when lines has ended and the last of them have
// had their chance to leave. A read of lines that is under way is not waited for,
// since nothing can interrupt one of standard input.
func Feed(ctx context.Context, url, token string, lines io.Reader) error {
	body, pipe := io.Pipe()
	defer func() { _ = body.Close() }()
	go func() {
		_, err := io.Copy(pipe, lines)
		if err != nil {
			err = inputError{err}
		}
		pipe.CloseWithError(err)
	}()
	// net/http reports a lost connection only once its read of the body returns.
	client := &http.Client{Transport: &http.Transport{
		DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
			conn, err := (&net.Dialer{}).DialContext(ctx, network, address)
			if err != nil {
				return nil, err
			}
			return tiedConn{conn, body}, nil
		},
	}}
	defer client.CloseIdleConnections()
	_, _, err := post(ctx, client, url, token, "text/plain; charset=utf-8", body)
	if failure, ok := errors.AsType[inputError](err); ok {
		return failure
	}
	if ctx.Err() != nil {
		return nil
	}
	return err
}

type inputError struct{ error }

func (e inputError) Error() string { return "cannot read the lines: " + e.error.Error() }

// tiedConn closes a request's body along with its connection.
type tiedConn struct {
	net.Conn
	body io.Closer
}

func (c tiedConn) Close() error { return errors.Join(c.body.Close(), c.Conn.Close()) }

// post returns the body and the Location of the agent's answer, or its refusal.
func post(ctx context.Context, client *http.Client, url, token, contentType string, body io.Reader) (answer, location string, err error) {
	request, err := newRequest(ctx, http.MethodPost, url, token, body)
	if err != nil {
		return "", "", err
	}
	request.Header.Set("Content-Type", contentType)
	response, err := client.Do(request)
	if err != nil {
		return "", "", fmt.Errorf("lost the agent (%w): check that it runs, and start this command again", errors.Unwrap(err))
	}
	defer func() { _ = response.Body.Close() }()
	text, err := io.ReadAll(io.LimitReader(response.Body, 1<<20))
	if response.StatusCode >= http.StatusMultipleChoices {
		return "", "", errors.New(cmp.Or(strings.TrimSpace(string(text)), "the agent answered "+response.Status))
	}
	if address, err := response.Location(); err == nil {
		location = address.String()
	}
	return string(text), location, err
}

func newRequest(ctx context.Context, method, url, token string, body io.Reader) (*http.Request, error) {
	request, err := http.NewRequestWithContext(ctx, method, url, body)
	if err == nil && token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	return request, err
}
