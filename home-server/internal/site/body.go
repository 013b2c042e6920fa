package site

import (
	"cmp"
	"io"
	"io/fs"
	"net/http"
	"sync"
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

// sharedSource may be closed while it is being read. http.ServeContent reads several
// ranges from another goroutine, and does not wait for that if the reader leaves.
type sharedSource struct {
	mu     sync.Mutex
	source io.ReadSeekCloser
	closed bool
}

func (s *sharedSource) Read(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return 0, fs.ErrClosed
	}
	return s.source.Read(p)
}

func (s *sharedSource) Seek(offset int64, whence int) (int64, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.source.Seek(offset, whence)
}

func (s *sharedSource) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
	return s.source.Close()
}
