package integration

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
	"berth.dev/berth/test/internal/observe"
	"berth.dev/berth/test/sandbox"
)

// newControlledWorld is like newWorld, on a cluster where the controller runs with its webhooks and its API.
func newControlledWorld(t *testing.T) *world {
	t.Helper()
	return controlledCluster.enterControlled(t, func(w *world) { w.startEverything("2160h") })
}

// enterControlled runs a test in parallel on a shared cluster. The first test there calls start, for Berth and the controller.
func (s *sharedCluster) enterControlled(t *testing.T, start func(*world)) *world {
	t.Helper()
	t.Parallel()
	w := enter(t, s.get(t), nil)
	s.berthOnce.Do(func() {
		start(w)
		s.berth = w.berth
		s.controller = w.controller
	})
	if s.controller == nil {
		t.Fatal("the controller did not start; see the first test that failed")
	}
	w.berth = s.berth
	w.controller = s.controller
	t.Cleanup(w.wantControllerPermitted)
	return w
}

// startEverything installs the chart on a cluster without Berth, and waits until the webhooks and the API answer.
func (w *world) startEverything(certificateLifetime string) {
	w.t.Helper()
	w.installChart(`
replicas: 0
leaderElection: {leaseDuration: 10s, renewDeadline: 8s, retryPeriod: 1s}
controller: {replicas: 0, webhooks: {enabled: true}, api: {enabled: true}, certificates: {lifetime: ` + certificateLifetime + `}}`)
	w.startBerth(sandbox.BerthOptions{LeaderElect: true})
	w.startController(sandbox.ControllerOptions{})
	probe := w.inNamespace("probe")
	probe.optIn()
	w.eventually("the webhooks and the API answer", func() bool {
		if _, err := w.replicaGroups(w.Client, ""); err != nil {
			return false
		}
		if probe.admittedFor(memberOf("db", 3)) != berthScheduler {
			return false
		}
		warnings := w.policyWarnings("survive: example.com/x, levels: [example.com/x]")
		return len(warnings) > 0
	})
}

// startController starts a replica on a private cluster.
func (w *world) startController(options sandbox.ControllerOptions) {
	w.t.Helper()
	controller, err := w.StartController(w.ctx, options)
	w.must(err)
	w.controller = controller
}

// wantControllerPermitted checks that the chart's roles have refused the controller nothing.
func (w *world) wantControllerPermitted() {
	w.t.Helper()
	log, err := os.ReadFile(w.controller.LogPath())
	w.must(err)
	for line := range strings.Lines(string(log)) {
		if strings.Contains(line, `berth-controller\" cannot`) {
			w.t.Errorf("the controller lacks a permission: %s", line)
		}
	}
}

// berthsPods returns one component's pods in Berth's namespace.
func (w *world) berthsPods(component string) []*corev1.Pod {
	pods, _ := w.pods.Pods(sandbox.BerthNamespace).List(labels.Set{"app.kubernetes.io/component": component}.AsSelector())
	return pods
}

// placeholders returns those for a pod of the world's namespace, or for any if pod is empty.
func (w *world) placeholders(pod string) []*corev1.Pod {
	return observe.Only(w.berthsPods("seat"), func(placeholder *corev1.Pod) bool {
		var seat struct{ Namespace, Pod string }
		w.must(json.Unmarshal([]byte(placeholder.Annotations["berth.dev/seat"]), &seat))
		return seat.Namespace == w.namespace && (pod == "" || seat.Pod == pod)
	})
}

func (w *world) awaitPlaceholder(pod, node string) (placeholder *corev1.Pod) {
	w.t.Helper()
	w.eventually("one placeholder keeps the room of "+pod+" on "+node, func() bool {
		found := w.placeholders(pod)
		if len(found) != 1 {
			return false
		}
		placeholder = found[0]
		return placeholder.Status.NominatedNodeName == w.name(node)
	})
	return placeholder
}

func (w *world) awaitNoStandIn() {
	w.t.Helper()
	w.eventually("no stand-in is left", func() bool { return len(w.berthsPods("stand-in")) == 0 })
}

func (w *world) awaitNoPlaceholder() {
	w.t.Helper()
	w.eventually("no placeholder is left", func() bool { return len(w.placeholders("")) == 0 })
}

func (w *world) getPolicy(name string) *berth.PlacementPolicy {
	w.t.Helper()
	data, err := w.Client.Discovery().RESTClient().Get().
		AbsPath("/apis/berth.dev/v1alpha1/namespaces", w.namespace, policyKind.plural, name).DoRaw(w.ctx)
	w.must(err)
	var p berth.PlacementPolicy
	w.must(json.Unmarshal(data, &p))
	return &p
}

// awaitCondition waits for a condition about a policy's present generation, whose message contains all the phrases.
func (w *world) awaitCondition(
	policy, kind string, status metav1.ConditionStatus, reason string, phrases ...string,
) *berth.PlacementPolicy {
	w.t.Helper()
	var p *berth.PlacementPolicy
	defer func() {
		if w.t.Failed() && p != nil {
			w.t.Logf("policy %s has the status %+v", policy, p.Status)
		}
	}()
	w.eventually("policy "+policy+" has "+kind+"="+string(status)+" for "+reason, func() bool {
		p = w.getPolicy(policy)
		if p.Status == nil || p.Status.ObservedGeneration != p.Generation {
			return false
		}
		c := meta.FindStatusCondition(p.Status.Conditions, kind)
		return c != nil && c.Status == status && c.Reason == reason && containsAll(c.Message, phrases)
	})
	return p
}

// controllerMetric returns the value of one series, written as it is scraped, or -1 if there is none.
func (w *world) controllerMetric(series string) float64 {
	w.t.Helper()
	scrape, err := w.controller.MetricsAs(w.ctx, w.Config.BearerToken)
	w.must(err)
	value, found := w.metricIn(scrape, series)
	if !found {
		return -1
	}
	return value
}
