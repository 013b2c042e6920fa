package rig

import (
	"context"
	"io"
	"net/http"
)

// Response is all of an answer to an HTTP request.
type Response struct {
	// Status is 0 if no answer came.
	Status int
	Header http.Header
	Body   []byte
	// Err says why the answer is missing or its body cut short.
	Err error
}

// Get fetches url. The strings after it are header names and values, in turn.
func Get(url string, header ...string) Response { return Request(http.MethodGet, url, header...) }

// Request is Get for any method.
func Request(method, url string, header ...string) Response {
	ctx, cancel := context.WithTimeout(context.Background(), Patience)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, method, url, nil)
	if err != nil {
		return Response{Err: err}
	}
	for i := 0; i+1 < len(header); i += 2 {
		request.Header.Add(header[i], header[i+1])
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return Response{Err: err}
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return Response{response.StatusCode, response.Header, body, err}
}
