package plugins_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	fwk "k8s.io/kube-scheduler/framework"

	"berth.dev/berth/internal/scheduler/state/promises"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// slowServer is an API server without a single policy. It does not answer for one namespace until it is told to.
type slowServer struct {
	config *rest.Config
	// asked is true once it has been asked for that namespace.
	asked atomic.Bool
	// failing makes it answer for that namespace at once, with an error.
	failing atomic.Bool
	answer  chan struct{}
}

func newSlowServer(t *testing.T, slowNamespace string) *slowServer {
	t.Helper()
	s := &slowServer{answer: make(chan struct{})}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		query := request.URL.Query()
		switch {
		case query.Has("sendInitialEvents"):
			w.WriteHeader(http.StatusBadRequest) // The client lists instead.
			return
		case query.Has("watch"):
			w.(http.Flusher).Flush()
			<-request.Context().Done()
			return
		case strings.Contains(request.URL.Path, "/namespaces/"+slowNamespace+"/"):
			s.asked.Store(true)
			if s.failing.Load() {
				w.WriteHeader(http.StatusInternalServerError)
				return
			}
			select {
			case <-s.answer:
			case <-request.Context().Done():
			}
		}
		kind := `"apiVersion": "berth.dev/v1alpha1", "kind": "PlacementPolicyList"`
		if strings.Contains(request.Header.Get("Accept"), "PartialObjectMetadataList") {
			kind = `"apiVersion": "meta.k8s.io/v1", "kind": "PartialObjectMetadataList"`
		}
		_, _ = fmt.Fprintf(w, `{%s, "metadata": {"resourceVersion": "1"}, "items": []}`, kind) // The client may have gone.
	}))
	t.Cleanup(server.Close)
	s.config = &rest.Config{Host: server.URL}
	return s
}

func TestASlowNamespaceHoldsUpNoOther(t *testing.T) {
	server := newSlowServer(t, "slow")
	r := start(t, setup{zones: threeZones, customResources: server.config})
	stuck := newPod("stuck", "100m")
	stuck.Namespace = "slow"
	stuck.Labels = map[string]string{berth.LabelGroup: "stuck"}
	r.must(created(r.client.CoreV1().Pods("slow").Create(t.Context(), stuck, metav1.CreateOptions{})))
	r.eventually("the slow namespace is being read", server.asked.Load)

	r.addGroup(3, members...)
	r.awaitBound(members...)
	stuck, err := r.client.CoreV1().Pods("slow").Get(t.Context(), stuck.Name, metav1.GetOptions{})
	r.must(err)
	if why := whyWaiting(stuck); why != "" || stuck.Spec.NodeName != "" {
		t.Errorf("the pod whose policies are not known has had a cycle: %q", why)
	}
}

func TestOnlyANewMemberWaitsForItsPolicies(t *testing.T) {
	server := newSlowServer(t, namespace)
	r := start(t, setup{zones: threeZones, customResources: server.config})
	r.addGroup(3, "db-0")
	r.eventually("the namespace is being read", server.asked.Load)

	// These two come later than db-0, so their binding shows that it has been passed over.
	r.create(newPod("no-member", "100m"))
	r.addWithData("returning", "n0001")
	r.awaitBound("no-member", "returning")
	r.awaitPromises(promises.Counts{})
	if node := r.volumes()["db-0"]; node != "" {
		t.Fatalf("the new member has asked for a volume on %s", node)
	}

	close(server.answer)
	r.awaitBound("db-0")
}

func TestOnlyAMemberWithoutAVolumeWaitsOutAFault(t *testing.T) {
	server := newSlowServer(t, namespace)
	server.failing.Store(true)
	r := start(t, setup{zones: threeZones, customResources: server.config})
	r.addGroup(3, "db-0")
	r.eventually("the new member is delayed", func() bool { return r.state.Gate.CountDelayed() == 1 })

	// Its volume reaches every node, so it is not pinned.
	r.addWithData("restarting", "")
	r.awaitBound("restarting")
	if node := r.volumes()["db-0"]; node != "" {
		t.Fatalf("the new member has asked for a volume on %s", node)
	}

	close(server.answer)
	server.failing.Store(false)
	r.awaitBound("db-0")
}

// addRetriedMember creates a member without volumes whose first cycle fails, so that its next does not come from the gate.
// between is called in that first cycle.
func (r *rig) addRetriedMember(between func()) {
	r.hooks.skipsPreBind.Store(true)
	failed := false
	r.hooks.set(func(at point, _ *v1.Pod) *fwk.Status {
		if at != reserve || failed {
			return nil
		}
		failed = true
		between()
		return fwk.NewStatus(fwk.Error, "injected")
	})
	pod := newPod("db-0", "100m")
	pod.Labels = map[string]string{berth.LabelGroup: "db"}
	pod.Annotations = map[string]string{berth.AnnotationMembers: "3"}
	r.create(pod)
}

func TestAMemberThatWaitsForNothingElseIsConfirmedWithoutANomination(t *testing.T) {
	server := newSlowServer(t, namespace)
	close(server.answer)
	r := start(t, setup{zones: threeZones, customResources: server.config})
	r.addRetriedMember(func() { server.asked.Store(false) })
	r.awaitBound("db-0")
	if !server.asked.Load() {
		t.Error("its policies were not read again")
	}
	if node := r.pod("db-0").Status.NominatedNodeName; node != "" {
		t.Errorf("it was nominated for %s first", node)
	}
}

func TestAMemberThatSkipsPreBindStillWaitsOutAFault(t *testing.T) {
	server := newSlowServer(t, namespace)
	close(server.answer)
	r := start(t, setup{zones: threeZones, customResources: server.config})
	r.addRetriedMember(func() { server.failing.Store(true) })
	r.eventually("the member is delayed", func() bool { return r.state.Gate.CountDelayed() == 1 })
	if node := r.pod("db-0").Spec.NodeName; node != "" {
		t.Fatalf("it was bound to %s", node)
	}
	server.failing.Store(false)
	r.awaitBound("db-0")
}

func TestPoliciesAreReadAfterASchedulingGateIsLifted(t *testing.T) {
	server := newSlowServer(t, namespace)
	r := start(t, setup{zones: threeZones, customResources: server.config})
	pod := newPod("db-0", "100m")
	pod.Labels = map[string]string{berth.LabelGroup: "db"}
	pod.Spec.SchedulingGates = []v1.PodSchedulingGate{{Name: "quota"}}
	if !r.state.MayEnqueue(pod) {
		t.Error("Berth catches up for a pod that is still gated, and so would not when it matters")
	}
	pod.Spec.SchedulingGates = nil
	if r.state.MayEnqueue(pod) {
		t.Error("it may enter the queue before its policies have been read")
	}
}
