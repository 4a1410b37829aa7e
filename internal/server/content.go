package server

import (
	"io"
	"net/http"
	"sync"

	"github.com/govd/govd/internal/governance/governedfiles"
)

// sendBuffer is large, so that a file goes out in few system calls.
const sendBuffer = 512 << 10

// SendContent answers a GET or HEAD for a governed file, with ranges and conditions, and closes the file. If reading
// fails part way, the reply ends short of its stated length.
func SendContent(w http.ResponseWriter, r *http.Request, c *governedfiles.Content) {
	defer c.Close()
	w.Header().Set("ETag", `"`+c.Name+`"`)
	w.Header().Set("Content-Type", "application/octet-stream")
	http.ServeContent(bulkWriter{w}, r, "", c.Made, c)
}

type bulkWriter struct{ http.ResponseWriter }

func (w bulkWriter) ReadFrom(content io.Reader) (int64, error) {
	buffer := sendBuffers.Get().(*[sendBuffer]byte)
	defer sendBuffers.Put(buffer)
	return io.CopyBuffer(w.ResponseWriter, content, buffer[:])
}

var sendBuffers = sync.Pool{New: func() any { return new([sendBuffer]byte) }}
