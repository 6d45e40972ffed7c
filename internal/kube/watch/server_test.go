package watch_test

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	apiwatch "k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/metadata"

	"berth.dev/berth/internal/kube/watch"
)

var (
	errNotFound  = apierrors.NewNotFound(schema.GroupResource{}, "")
	errForbidden = apierrors.NewForbidden(schema.GroupResource{}, "", errors.New("no right"))
	errBroken    = apierrors.NewInternalError(errors.New("broken"))
)

// server is an API server whose lists give what a test has told it to hold, and whose watch delivers only what a test
// sends. So the watch is as far behind as the test likes.
type server struct {
	mu      sync.Mutex
	version int
	objects []*unstructured.Unstructured
	err     error
	// uninstalled takes the resource out of discovery.
	uninstalled atomic.Bool
	events      *apiwatch.RaceFreeFakeWatcher
	// onList, if set, runs once a list of metadata has been read and before it is returned. It may block, or fail the list.
	onList func(ctx context.Context, namespace string) error
}

func (s *server) hold(version int, objects ...*unstructured.Unstructured) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.version, s.objects, s.err = version, objects, nil
}

func (s *server) fail(err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.err = err
}

func (s *server) intercept(onList func(ctx context.Context, namespace string) error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.onList = onList
}

// watcher returns the watch that was opened last.
func (s *server) watcher() *apiwatch.RaceFreeFakeWatcher {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.events
}

// breakWatch makes the informer list again.
func (s *server) breakWatch() {
	s.watcher().Error(&apierrors.NewResourceExpired("too old").ErrStatus)
}

func (s *server) ServerResourcesForGroupVersionWithContext(context.Context, string) (*metav1.APIResourceList, error) {
	served := &metav1.APIResourceList{APIResources: []metav1.APIResource{{Name: "others"}}}
	if !s.uninstalled.Load() {
		served.APIResources = append(served.APIResources, metav1.APIResource{Name: "things"})
	}
	return served, nil
}

type dynamicClient struct {
	dynamic.NamespaceableResourceInterface
	*server
}

func (c dynamicClient) Resource(schema.GroupVersionResource) dynamic.NamespaceableResourceInterface {
	return c
}
func (c dynamicClient) Namespace(string) dynamic.ResourceInterface { return c }
func (c dynamicClient) IsWatchListSemanticsUnSupported() bool      { return true }

func (c dynamicClient) Watch(context.Context, metav1.ListOptions) (apiwatch.Interface, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.events = apiwatch.NewRaceFreeFake()
	return c.events, nil
}

func (c dynamicClient) List(context.Context, metav1.ListOptions) (*unstructured.UnstructuredList, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	list := &unstructured.UnstructuredList{}
	list.SetResourceVersion(strconv.Itoa(c.version))
	for _, o := range c.objects {
		list.Items = append(list.Items, *o.DeepCopy())
	}
	return list, c.err
}

type metadataClient struct {
	metadata.ResourceInterface
	*server
	namespace string
}

func (c metadataClient) Resource(schema.GroupVersionResource) metadata.Getter { return c }

func (c metadataClient) Namespace(namespace string) metadata.ResourceInterface {
	return metadataClient{server: c.server, namespace: namespace}
}

func (c metadataClient) List(ctx context.Context, options metav1.ListOptions) (*metav1.PartialObjectMetadataList, error) {
	if options.ResourceVersion != "" {
		return nil, errors.New("the list would not be consistent")
	}
	c.mu.Lock()
	list := &metav1.PartialObjectMetadataList{ListMeta: metav1.ListMeta{ResourceVersion: strconv.Itoa(c.version)}}
	for _, o := range c.objects {
		if c.namespace == metav1.NamespaceAll || o.GetNamespace() == c.namespace {
			meta := metav1.ObjectMeta{Namespace: o.GetNamespace(), Name: o.GetName(), ResourceVersion: o.GetResourceVersion()}
			list.Items = append(list.Items, metav1.PartialObjectMetadata{ObjectMeta: meta})
		}
	}
	err, onList := c.err, c.onList
	c.mu.Unlock()
	if err == nil && onList != nil {
		err = onList(ctx, c.namespace)
	}
	return list, err
}

func object(name string, version int) *unstructured.Unstructured {
	o := &unstructured.Unstructured{}
	o.SetNamespace("shop")
	o.SetName(name)
	o.SetResourceVersion(strconv.Itoa(version))
	return o
}

// watched is a resource and its server, inside a synctest bubble. The value of an object is its resource version, and
// the object named "bad" cannot be converted.
type watched struct {
	*watch.Resource[string]
	t       *testing.T
	server  *server
	changes atomic.Int32
	// busy, if set, holds up the callback until it is closed.
	busy chan struct{}
}

// start watches a server. It holds old@1, unless it answers with an error.
func start(t *testing.T, err error) *watched {
	t.Helper()
	s := &server{}
	s.hold(1, object("old", 1))
	s.fail(err)
	return startOn(t, s)
}

func startOn(t *testing.T, s *server) *watched {
	t.Helper()
	w := &watched{t: t, server: s}
	convert := func(o *unstructured.Unstructured) (string, error) {
		if o.GetName() == "bad" {
			return "", errors.New("bad")
		}
		return o.GetResourceVersion(), nil
	}
	changed := func(string) {
		if w.busy != nil {
			<-w.busy
		}
		w.changes.Add(1)
	}
	clients := watch.Clients{Dynamic: dynamicClient{server: s}, Metadata: metadataClient{server: s}, Discovery: s}
	w.Resource = watch.Watch(t.Context(), clients, schema.GroupVersionResource{Resource: "things"}, convert, changed)
	synctest.Wait()
	w.changes.Store(0)
	return w
}

func (w *watched) want(values string, changes int32) {
	w.t.Helper()
	synctest.Wait()
	if got := fmt.Sprint(w.List("shop")); got != "map["+values+"]" || w.changes.Load() != changes {
		w.t.Errorf("got %s after %d changes, want [%s] after %d", got, w.changes.Load(), values, changes)
	}
}

func (w *watched) wantStatus(availability watch.Availability, denial error) {
	w.t.Helper()
	synctest.Wait()
	if got := w.Status(); got.Availability != availability || !errors.Is(got.Denial, denial) {
		w.t.Errorf("got the status %v, want %s and %v", got, availability, denial)
	}
}

// call is a CatchUp under way. Its checks let no simulated time pass, so a result cannot come from a poll or a timeout.
type call struct {
	t      *testing.T
	result chan error
}

func (w *watched) catchUp(ctx context.Context, namespace string) call {
	c := call{t: w.t, result: make(chan error, 1)}
	go func() { c.result <- w.CatchUp(ctx, namespace) }()
	synctest.Wait()
	return c
}

func (c call) wantWaiting() {
	c.t.Helper()
	synctest.Wait()
	if len(c.result) > 0 {
		c.t.Fatalf("CatchUp returned %v, want it to wait", <-c.result)
	}
}

func (c call) wantResult(want error) {
	c.t.Helper()
	synctest.Wait()
	if len(c.result) == 0 {
		c.t.Fatalf("CatchUp still waits, want %v", want)
	}
	if got := <-c.result; !errors.Is(got, want) {
		c.t.Errorf("CatchUp returned %v, want %v", got, want)
	}
}
