package site

import (
	"cmp"
	"io"
	"net/http"
)

// bodyWriter sends a body whose source may fail. It holds the status back until there are bytes to go
// with it, so that an early failure can still get a page of its own. Call finish after use.
type bodyWriter struct {
	http.ResponseWriter
	status int
	begun  bool
	// err is why the body is incomplete.
	err error
}

func (w *bodyWriter) WriteHeader(status int) { w.status = status }

func (w *bodyWriter) begin() {
	if !w.begun {
		w.begun = true
		w.ResponseWriter.WriteHeader(cmp.Or(w.status, http.StatusOK))
	}
}

func (w *bodyWriter) Write(p []byte) (int, error) {
	w.begin()
	return w.ResponseWriter.Write(p)
}

func (w *bodyWriter) flush() {
	w.begin()
	_ = http.NewResponseController(w.ResponseWriter).Flush() // A reader who has left also fails the next write.
}

// ReadFrom keeps the error that http.ServeContent drops. It sees through the limit
// which that puts on a stored content, so that the content chooses the buffer.
func (w *bodyWriter) ReadFrom(r io.Reader) (n int64, _ error) {
	if limited, ok := r.(*io.LimitedReader); ok {
		if source, ok := limited.R.(stored); ok {
			n, w.err = source.CopyN(w, limited.N)
			return n, w.err
		}
	}
	n, w.err = io.Copy(struct{ io.Writer }{w}, r)
	return n, w.err
}

// finish returns the source's error if nothing has been sent. After that it breaks the
// connection, which every client takes for a failure, whether or not the body has a length.
func (w *bodyWriter) finish() error {
	switch {
	case w.err == nil:
		w.begin()
	case w.begun:
		w.flush()
		panic(http.ErrAbortHandler)
	}
	return w.err
}
