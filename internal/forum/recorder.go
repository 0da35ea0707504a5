package forum

import "net/http"

// maxBody is how much of a response is kept.
const maxBody = 512 << 10

// Recorder notes a response as it passes to the client.
type Recorder struct {
	http.ResponseWriter
	// KeepBody says whether to keep more than the status.
	KeepBody bool
	Response Response
}

// WriteHeader implements [http.ResponseWriter].
func (r *Recorder) WriteHeader(status int) {
	if status >= http.StatusOK {
		r.note(status)
	}
	r.ResponseWriter.WriteHeader(status)
}

func (r *Recorder) note(status int) {
	if r.Response.Status != 0 {
		return
	}
	r.Response.Status = status
	if r.KeepBody {
		r.Response.Header = r.Header().Clone()
	}
}

// Write implements [http.ResponseWriter].
func (r *Recorder) Write(p []byte) (int, error) {
	r.note(http.StatusOK)
	if r.KeepBody {
		r.Response.Body = append(r.Response.Body, p[:min(len(p), maxBody-len(r.Response.Body))]...)
	}
	return r.ResponseWriter.Write(p)
}

// Flush implements [http.Flusher].
func (r *Recorder) Flush() {
	r.note(http.StatusOK)
	_ = http.NewResponseController(r.ResponseWriter).Flush()
}

// Done notes that the handler has returned. If it wrote nothing, the server answers 200.
func (r *Recorder) Done() { r.note(http.StatusOK) }

// Unwrap lets [http.ResponseController] reach the connection.
func (r *Recorder) Unwrap() http.ResponseWriter { return r.ResponseWriter }
