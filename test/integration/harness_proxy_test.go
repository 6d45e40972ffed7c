package integration

import (
	"context"
	"errors"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"k8s.io/client-go/rest"

	"berth.dev/berth/test/sandbox"
)

// proxy stands between one replica of Berth and the API server, on loopback. It can delay a resource's watch, fail its
// reads or cut the replica off, and it notes the writes.
type proxy struct {
	// flag leads a replica to the proxy.
	flag   string
	server *httptest.Server

	mu sync.Mutex
	// delayed has, by resource, a channel that is closed when the watch may go on.
	delayed map[string]chan struct{}
	failing map[string]bool
	writes  []string
	isCut   bool
	// writeCount counts the writes of all kinds but Events.
	writeCount int
	// cutAtWrite, if set, is closed when the next of those has been stored. The proxy is then cut.
	cutAtWrite chan struct{}
	// dropped has when each request for a lease came, since the proxy was cut.
	dropped []time.Time
}

// startProxy makes one that acts as the scheduler's ServiceAccount, since a client sends no token without TLS.
func (w *world) startProxy() *proxy {
	w.t.Helper()
	return w.startProxyAs(sandbox.BerthServiceAccount)
}

func (w *world) startProxyAs(account string) *proxy {
	w.t.Helper()
	token, err := w.ServiceAccountToken(w.ctx, sandbox.BerthNamespace, account)
	w.must(err)
	config := rest.AnonymousClientConfig(w.Config)
	config.BearerToken = token
	transport, err := rest.TransportFor(config)
	w.must(err)
	target, err := url.Parse(config.Host)
	w.must(err)

	p := &proxy{delayed: map[string]chan struct{}{}, failing: map[string]bool{}}
	forward := &httputil.ReverseProxy{
		Rewrite:        func(request *httputil.ProxyRequest) { request.SetURL(target) },
		Transport:      transport,
		FlushInterval:  -1,
		ModifyResponse: p.answer,
		ErrorLog:       log.New(io.Discard, "", 0), // It complains of each request that a dying replica leaves.
	}
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(response http.ResponseWriter, request *http.Request) {
		if p.drops(request) {
			panic(http.ErrAbortHandler) // The server closes the connection without an answer.
		}
		if p.admit(request) {
			forward.ServeHTTP(response, request)
			return
		}
		http.Error(response, injectedFault, http.StatusInternalServerError)
	}))
	server.Start()
	w.t.Cleanup(func() {
		_ = server.Config.Close() // Unlike the test server's own, it does not wait for the watches.
	})
	p.flag = "--master=" + server.URL
	p.server = server
	return p
}

// kubeconfigFor returns a file that leads to the proxy, for a program that has no flag for that.
func (w *world) kubeconfigFor(p *proxy) string {
	w.t.Helper()
	kubeconfig := filepath.Join(w.t.TempDir(), "kubeconfig")
	w.must(os.WriteFile(kubeconfig, []byte(`{apiVersion: v1, kind: Config, current-context: proxy,
  contexts: [{name: proxy, context: {cluster: proxy}}], clusters: [{name: proxy, cluster: {server: "`+p.server.URL+`"}}]}`), 0o600))
	return kubeconfig
}

// cut ends every connection, and lets no request through.
func (p *proxy) cut() (restore func()) {
	set := func(isCut bool) {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.isCut = isCut
		p.dropped = nil
	}
	set(true)
	p.server.CloseClientConnections()
	return func() { set(false) }
}

func (p *proxy) drops(request *http.Request) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.isCut && strings.Contains(request.URL.Path, "/leases/") {
		p.dropped = append(p.dropped, time.Now())
	}
	return p.isCut
}

// triedFor returns for how long the replica has gone on asking for a lease since it was cut off.
func (p *proxy) triedFor() time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.dropped) == 0 {
		return 0
	}
	return p.dropped[len(p.dropped)-1].Sub(p.dropped[0])
}

// admit notes a request, and reports whether it is to be passed on.
func (p *proxy) admit(request *http.Request) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if isWrite(request) {
		p.writeCount++
	}
	if isWrite(request) && strings.HasPrefix(request.URL.Path, "/api/v1/") {
		p.writes = append(p.writes, request.Method+" "+request.URL.Path)
	}
	return !p.failing[path.Base(request.URL.Path)]
}

func isWrite(request *http.Request) bool {
	isReview := strings.HasSuffix(request.URL.Path, "reviews")
	return request.Method != http.MethodGet && !isReview && !strings.Contains(request.URL.Path, "/events")
}

func (p *proxy) countWrites() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.writeCount
}

// cutAfterWrite lets requests through until one write has been stored. The replica does not learn that it has.
func (p *proxy) cutAfterWrite() (isCut <-chan struct{}) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.isCut = false
	p.cutAtWrite = make(chan struct{})
	return p.cutAtWrite
}

func (p *proxy) answer(response *http.Response) error {
	p.wrapWatch(response)
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.cutAtWrite == nil || !isWrite(response.Request) || response.StatusCode >= http.StatusBadRequest {
		return nil
	}
	p.isCut = true
	close(p.cutAtWrite)
	p.cutAtWrite = nil
	return errors.New(injectedFault)
}

// written returns the writes so far of pods, claims and volumes.
func (p *proxy) written() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.writes)
}

// failReads answers each new list or watch of a resource with an error.
func (p *proxy) failReads(resource string) (mend func()) {
	set := func(failing bool) {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.failing[resource] = failing
	}
	set(true)
	return func() { set(false) }
}

// delayWatch keeps back a resource's events, while its lists stay current.
func (p *proxy) delayWatch(resource string) (deliver func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	released := make(chan struct{})
	p.delayed[resource] = released
	return func() { close(released) }
}

func (p *proxy) wrapWatch(response *http.Response) {
	request := response.Request
	if request.URL.Query().Has("watch") {
		resource := path.Base(request.URL.Path)
		response.Body = delayedBody{ReadCloser: response.Body, wait: func() { p.awaitRelease(request.Context(), resource) }}
	}
}

func (p *proxy) awaitRelease(ctx context.Context, resource string) {
	p.mu.Lock()
	released := p.delayed[resource]
	p.mu.Unlock()
	if released == nil {
		return
	}
	select {
	case <-released:
	case <-ctx.Done():
	}
}

// delayedBody waits between reading and passing on.
type delayedBody struct {
	io.ReadCloser
	wait func()
}

func (b delayedBody) Read(buffer []byte) (int, error) {
	n, err := b.ReadCloser.Read(buffer)
	b.wait()
	return n, err
}
