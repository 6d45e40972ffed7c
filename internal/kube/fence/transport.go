package fence

import (
	"errors"
	"io"
	"net/http"
	"strings"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
)

var errLapsed = errors.New("the lease ran out before the request was sent")

// transport holds back a client's writes.
type transport struct {
	inner http.RoundTripper
	fence *Fence
}

// Transport wraps the transport of the scheduler's client.
func (f *Fence) Transport(inner http.RoundTripper) http.RoundTripper {
	return transport{inner: inner, fence: f}
}

// RoundTrip implements http.RoundTripper.
func (t transport) RoundTrip(request *http.Request) (*http.Response, error) {
	if !needsLease(request) {
		return t.inner.RoundTrip(request)
	}
	remaining, err := t.fence.await(request.Context())
	if err != nil {
		if request.Body != nil {
			_ = request.Body.Close() // A transport must, and the first error says more.
		}
		return nil, err
	}
	fenced := request.Clone(request.Context())
	limit(fenced, remaining)
	t.guardBody(fenced)
	return t.inner.RoundTrip(fenced)
}

// WrappedRoundTripper lets client-go reach the connections, as it does through its own wrappers.
func (t transport) WrappedRoundTripper() http.RoundTripper { return t.inner }

// needsLease is false for reads, and for what a standby must send: reviews of its permissions, and its candidacy.
func needsLease(request *http.Request) bool {
	if request.Method == http.MethodGet {
		return false
	}
	isOf := func(group string) bool { return strings.Contains(request.URL.Path, "/apis/"+group+"/") }
	return !isOf(authorizationv1.GroupName) && !isOf(coordinationv1.GroupName)
}

// limit has the API server give up on a write that outlasts the lease, as one can in a queue or at a webhook. A process
// that is paused could not cancel it.
func limit(request *http.Request, timeout time.Duration) {
	query := request.URL.Query()
	own, err := time.ParseDuration(query.Get("timeout"))
	if err == nil && own > 0 {
		timeout = min(timeout, own)
	}
	query.Set("timeout", timeout.Round(time.Millisecond).String())
	request.URL.RawQuery = query.Encode()
}

// guardBody looks at the lease again at the last moment. A pause can find many writes past the fence, waiting for their turn
// on the connection. The API server does nothing with one whose body does not come.
func (t transport) guardBody(request *http.Request) {
	if request.Body == nil || request.Body == http.NoBody {
		return
	}
	request.Body = guardedBody{ReadCloser: request.Body, fence: t.fence}
	again := request.GetBody
	if again == nil {
		return
	}
	request.GetBody = func() (io.ReadCloser, error) {
		body, err := again()
		return guardedBody{ReadCloser: body, fence: t.fence}, err
	}
}

type guardedBody struct {
	io.ReadCloser
	fence *Fence
}

// Read implements io.Reader.
func (b guardedBody) Read(buffer []byte) (int, error) {
	if b.fence.remaining() <= 0 {
		return 0, errLapsed
	}
	return b.ReadCloser.Read(buffer)
}
