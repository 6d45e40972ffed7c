package controllertest

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/util/uuid"
	clientscheme "k8s.io/client-go/kubernetes/scheme"
	clienttesting "k8s.io/client-go/testing"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// Cluster is the objects that a test and its replicas share. It is safe for concurrent use.
type Cluster struct {
	// Client is the test's own. Its writes are neither recorded nor refused.
	Client client.WithWatch

	t *testing.T

	// mu guards the fields below it.
	mu       sync.Mutex
	writes   []string
	events   []Event
	writeErr func(client.Object) error
	readErr  map[string]error
	// held has, by resource, a channel that is closed when its watches may go on.
	held map[string]chan struct{}
}

// NewCluster returns an empty cluster. Call it inside a synctest bubble.
func NewCluster(t *testing.T) *Cluster {
	t.Helper()
	scheme := runtime.NewScheme()
	Must(t, clientscheme.AddToScheme(scheme))
	Must(t, berth.AddToScheme(scheme))
	store := fake.NewClientBuilder().
		WithScheme(scheme).
		WithObjectTracker(clienttesting.NewObjectTracker(scheme, serializer.NewCodecFactory(scheme).UniversalDecoder())).
		WithGlobalResourceVersionCounter().
		WithStatusSubresource(&berth.PlacementPolicy{}, &berth.MemberMove{}).
		WithInterceptorFuncs(interceptor.Funcs{Create: createWithIdentity}).
		Build()
	return &Cluster{Client: store, t: t, readErr: map[string]error{}, held: map[string]chan struct{}{}}
}

// createWithIdentity fills in what an API server does, and the fake client does not.
func createWithIdentity(ctx context.Context, store client.WithWatch, object client.Object, options ...client.CreateOption) error {
	object.SetUID(uuid.NewUUID())
	object.SetCreationTimestamp(metav1.Now())
	object.SetGeneration(1)
	return store.Create(ctx, object, options...)
}

// Must ends the test on an error.
func Must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Advance lets the bubble's time pass, and waits until all that follows from it has happened.
func Advance(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

// Create stores objects with their status, and waits until the replicas have done what takes no time.
func (c *Cluster) Create(objects ...client.Object) {
	c.t.Helper()
	for _, object := range objects {
		Must(c.t, c.Client.Create(c.t.Context(), object))
		synctest.Wait()
	}
}

// Edit reads an object afresh, calls change, stores the result without its status, and waits as Create does.
func (c *Cluster) Edit(object client.Object, change func()) {
	c.t.Helper()
	c.Read(object)
	change()
	object.SetGeneration(object.GetGeneration() + 1)
	Must(c.t, c.Client.Update(c.t.Context(), object))
	synctest.Wait()
}

// EditStatus is like Edit, for the status alone.
func (c *Cluster) EditStatus(object client.Object, change func()) {
	c.t.Helper()
	c.Read(object)
	change()
	Must(c.t, c.Client.Status().Update(c.t.Context(), object))
	synctest.Wait()
}

// Delete deletes an object, and waits as Create does. One with a finalizer stays, as a pod that is terminating does.
func (c *Cluster) Delete(object client.Object) {
	c.t.Helper()
	Must(c.t, c.Client.Delete(c.t.Context(), object))
	synctest.Wait()
}

// Read replaces an object with the stored one of its name.
func (c *Cluster) Read(object client.Object) {
	c.t.Helper()
	Must(c.t, c.Client.Get(c.t.Context(), client.ObjectKeyFromObject(object), object))
}

// FailWrites fails each write of a replica's for which the function returns an error. nil lets all through again.
func (c *Cluster) FailWrites(writeErr func(client.Object) error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.writeErr = writeErr
}

// FailReads fails the replicas' new lists and watches of a resource, such as "pods". nil lets them through again.
func (c *Cluster) FailReads(resource string, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.readErr[resource] = err
}

// HoldWatches keeps the replicas' caches of a resource as they are, until the test ends or calls release.
func (c *Cluster) HoldWatches(resource string) (release func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	released := make(chan struct{})
	c.held[resource] = released
	return func() { close(released) }
}

func (c *Cluster) awaitRelease(ctx context.Context, resource string) {
	c.mu.Lock()
	released := c.held[resource]
	c.mu.Unlock()
	if released == nil {
		return
	}
	select {
	case <-released:
	case <-ctx.Done():
	}
}

// Writes returns those that the replicas have tried so far, each as a verb and a type: "create *v1.Pod".
func (c *Cluster) Writes() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.writes)
}

// admit records a replica's write, and returns the error that it is to fail with.
func (c *Cluster) admit(verb string, object client.Object) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.writes = append(c.writes, fmt.Sprintf("%s %T", verb, object))
	if c.writeErr == nil {
		return nil
	}
	return c.writeErr(object)
}
