package integration

import (
	"flag"
	"net/http"
	"testing"
	"time"

	flowcontrolv1 "k8s.io/api/flowcontrol/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"berth.dev/berth/test/sandbox"
)

var outage = flag.Duration("outage", 0, "Cut Berth off from the API server for this `long` under the default lease, and not for "+
	"seconds under a short one.")

const (
	controllerAccount = "berth-controller"
	shortLease        = "leaderElection: {leaseDuration: 5s, renewDeadline: 4s, retryPeriod: 500ms}"
	// shortOutage is twice that lease.
	shortOutage = 10 * time.Second
)

// startControllerBehind starts a replica that takes the lease, and reaches the API server only through a proxy.
func (w *world) startControllerBehind(p *proxy) {
	w.t.Helper()
	w.startController(sandbox.ControllerOptions{LeaderElect: true, Flags: []string{"--kubeconfig=" + w.kubeconfigFor(p)}})
}

// awaitHolder returns who holds one of Berth's leases, once somebody other than the given one has renewed it after a time.
func (w *world) awaitHolder(lease string, after time.Time, except string) (holder string) {
	w.t.Helper()
	w.eventually("lease "+lease+" is renewed", func() bool {
		stored, err := w.Client.CoordinationV1().Leases(sandbox.BerthNamespace).Get(w.ctx, lease, metav1.GetOptions{})
		if err != nil {
			return false
		}
		holder = *stored.Spec.HolderIdentity
		return holder != "" && holder != except && stored.Spec.RenewTime.After(after)
	})
	return holder
}

func TestTheSchedulerAndTheControllerOutlastAnOutageOfTheAPIServer(t *testing.T) {
	values, length := shortLease, shortOutage
	if *outage > 0 {
		values, length = "", *outage
	}
	w := newPrivateWorld(t, sandbox.Options{SkipInstall: true})
	w.installChart("replicas: 0\ncontroller: {replicas: 0}\n" + values)
	w.addZones(zones{"a": 1, "b": 1, "c": 1})
	leader, standby, controller := w.startProxy(), w.startProxy(), w.startProxyAs(controllerAccount)
	w.startBerth(sandbox.BerthOptions{LeaderElect: true, Flags: []string{leader.flag}})
	w.startControllerBehind(controller)
	holders := map[string]string{}
	for _, lease := range []string{berthScheduler, controllerAccount} {
		holders[lease] = w.awaitHolder(lease, time.Time{}, "")
	}
	_, err := w.StartBerth(w.ctx, sandbox.BerthOptions{LeaderElect: true, Flags: []string{standby.flag}})
	w.must(err)

	restores := []func(){standby.cut(), leader.cut(), controller.cut()}
	w.applyPolicy("zones", "survive: topology.kubernetes.io/zone")
	w.statefulSet("db", 3, parallel)
	w.eventually("both leaders have gone on trying", func() bool { return min(leader.triedFor(), controller.triedFor()) >= length })
	back := time.Now()
	for _, restore := range restores {
		restore()
	}

	w.wantSpread(w.awaitRunning("db", 3), byZone, 1, 1, 1)
	w.eventually("the controller has judged the group", func() bool {
		status := w.getPolicy("zones").Status
		return status != nil && status.Safe == 1
	})
	for lease, before := range holders {
		if after := w.awaitHolder(lease, back, ""); after != before {
			t.Errorf("lease %s has gone from %s to %s", lease, before, after)
		}
	}

	// An outage of the leaders alone is none, and they make way.
	cutOff, oldController := w.berth, w.controller
	w.berth = nil
	w.startController(sandbox.ControllerOptions{LeaderElect: true})
	restores = []func(){leader.cut(), controller.cut()}
	for lease, before := range holders {
		w.awaitHolder(lease, back, before)
	}
	for _, restore := range restores {
		restore()
	}
	w.eventually("the old leaders exit", func() bool { return !cutOff.Running() && !oldController.Running() })
}

func TestBerthsLeasesAndNothingElseHaveTheControlPlanesPriority(t *testing.T) {
	w := newStockWorld(t)
	schema, err := w.Client.FlowcontrolV1().FlowSchemas().Get(w.ctx, "berth-leader-election", metav1.GetOptions{})
	w.must(err)
	level, err := w.Client.FlowcontrolV1().PriorityLevelConfigurations().Get(w.ctx, "leader-election", metav1.GetOptions{})
	w.must(err)
	isPreferred := func(account, path string) bool {
		config := rest.AnonymousClientConfig(w.Config)
		config.BearerToken, err = w.ServiceAccountToken(w.ctx, sandbox.BerthNamespace, account)
		w.must(err)
		client, err := rest.HTTPClientFor(config)
		w.must(err)
		request, err := http.NewRequestWithContext(w.ctx, http.MethodGet, config.Host+path, nil)
		w.must(err)
		response, err := client.Do(request)
		w.must(err)
		w.must(response.Body.Close())
		return response.Header.Get(flowcontrolv1.ResponseHeaderMatchedFlowSchemaUID) == string(schema.UID) &&
			response.Header.Get(flowcontrolv1.ResponseHeaderMatchedPriorityLevelConfigurationUID) == string(level.UID)
	}
	for account, lease := range map[string]string{sandbox.BerthServiceAccount: berthScheduler, controllerAccount: controllerAccount} {
		w.eventually(account+"'s lease has that priority", func() bool {
			return isPreferred(account, "/apis/coordination.k8s.io/v1/namespaces/"+sandbox.BerthNamespace+"/leases/"+lease)
		})
		if isPreferred(account, "/api/v1/nodes?limit=1") {
			t.Errorf("%s lists nodes at the priority of leader election", account)
		}
	}
}
