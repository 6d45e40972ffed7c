package watch_test

import (
	"context"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/klog/v2"
	"k8s.io/klog/v2/ktesting"

	"berth.dev/berth/internal/kube/watch"
)

// countingDiscovery counts the probes that are refused, since each of those asks it.
type countingDiscovery struct {
	*server
	calls atomic.Int32
}

func (d *countingDiscovery) ServerResourcesForGroupVersionWithContext(
	ctx context.Context, version string,
) (*metav1.APIResourceList, error) {
	d.calls.Add(1)
	return d.server.ServerResourcesForGroupVersionWithContext(ctx, version)
}

func TestAResourceThatIsUsuallyDeniedIsProbedSeldomAndInSilence(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &server{}
		s.fail(errForbidden)
		discovery := &countingDiscovery{server: s}
		logger := ktesting.NewLogger(t, ktesting.NewConfig(ktesting.BufferLogs(true), ktesting.Verbosity(2)))
		clients := watch.Clients{Dynamic: dynamicClient{server: s}, Metadata: metadataClient{server: s}, Discovery: discovery}
		convert := func(o *unstructured.Unstructured) (string, error) { return o.GetName(), nil }
		ctx := klog.NewContext(t.Context(), logger)
		r := watch.Watch(ctx, clients.UsuallyDenied(), schema.GroupVersionResource{Resource: "things"}, convert, func(string) {})

		time.Sleep(59 * time.Second)
		logged := strings.TrimSpace(logger.GetSink().(ktesting.Underlier).GetBuffer().String())
		if probes := discovery.calls.Load(); probes != 4 || logged != "" {
			t.Errorf("in a minute it has probed %d times, and logged %q", probes, logged)
		}

		s.hold(1, object("old", 1))
		s.fail(nil)
		time.Sleep(16 * time.Second)
		if !r.Readable() {
			t.Errorf("once it is permitted, it is %s", r.Status().Availability)
		}
	})
}
