package app

import (
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	authorizationv1 "k8s.io/api/authorization/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/fake"
	clienttesting "k8s.io/client-go/testing"
	componentbaseconfig "k8s.io/component-base/config"
)

// denying returns a preflight whose server denies binding and the lease's update while denied is true.
func denying(denied *atomic.Bool) *preflight {
	client := fake.NewClientset()
	client.PrependReactor("create", "selfsubjectaccessreviews", func(action clienttesting.Action) (bool, runtime.Object, error) {
		review := action.(clienttesting.CreateAction).GetObject().(*authorizationv1.SelfSubjectAccessReview)
		need := review.Spec.ResourceAttributes
		updatesLease := need.Resource == "leases" && need.Verb == "update"
		isDeniable := need.Subresource == "binding" || updatesLease
		review.Status.Allowed = !isDeniable || !denied.Load()
		return true, review, nil
	})
	return &preflight{client: client, needs: needs(componentbaseconfig.LeaderElectionConfiguration{
		LeaderElect: true, ResourceName: "berth", ResourceNamespace: "berth-system",
	})}
}

func TestMissingPermissionsAreNamed(t *testing.T) {
	var denied atomic.Bool
	denied.Store(true)
	got, err := denying(&denied).missing(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	want := []string{"create pods/binding", "update leases.coordination.k8s.io berth in namespace berth-system"}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

// The sleep is on synctest's clock.
func TestStartUpWaitsUntilPermissionsAreGranted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var denied, started atomic.Bool
		denied.Store(true)
		go func() {
			denying(&denied).await(t.Context())
			started.Store(true)
		}()
		time.Sleep(time.Minute + time.Second)
		if started.Load() {
			t.Fatal("it started without its permissions")
		}
		denied.Store(false)
		time.Sleep(retryInterval)
		if !started.Load() {
			t.Fatal("it did not start once it had its permissions")
		}
	})
}

// The sleeps are on synctest's clock.
func TestOnlyALastingRefusalEndsTheProcess(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var denied, exited atomic.Bool
		go denying(&denied).monitor(t.Context(), func() { exited.Store(true) })
		denied.Store(true)
		time.Sleep(checkInterval + retryInterval + time.Second)
		denied.Store(false)
		time.Sleep(time.Hour)
		if exited.Load() {
			t.Fatal("it exited after a short refusal")
		}
		denied.Store(true)
		time.Sleep(checkInterval + refusalsToExit*retryInterval)
		if !exited.Load() {
			t.Fatal("it kept running without its permissions")
		}
	})
}
