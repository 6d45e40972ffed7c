package integration

import (
	"fmt"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	"berth.dev/berth/test/sandbox"
)

const (
	policyCRD = "../../manifests/crds/berth.dev_placementpolicies.yaml"

	surviveZoneByDefault = `
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
profiles:
  - pluginConfig:
      - name: BerthPlacement
        args:
          defaultPolicy: {survive: topology.kubernetes.io/zone}
`
)

// patchPolicy merges JSON into a policy, or into its subresource if the path names one.
func (w *world) patchPolicy(path, patch string) error {
	return w.Client.Discovery().RESTClient().Patch(types.MergePatchType).
		AbsPath("/apis/berth.dev/v1alpha1/namespaces", w.namespace, policyKind.plural, path).Body([]byte(patch)).Do(w.ctx).Error()
}

func (w *world) deletePolicy(name string) {
	w.t.Helper()
	w.must(w.Client.Discovery().RESTClient().Delete().
		AbsPath("/apis/berth.dev/v1alpha1/namespaces", w.namespace, policyKind.plural, name).Do(w.ctx).Error())
}

// The policies are stored under a CRD that checks nothing, which is then upgraded.
func TestPoliciesThatWereStoredBeforeAnUpgrade(t *testing.T) {
	base := newPrivateWorld(t, sandbox.Options{SkipCRDs: true})
	base.installCRD(policyKind)
	broken := map[string]struct{ spec, says string }{
		"a key with a space":       {spec: "selector: {matchLabels: {'app ': db}}", says: "spec.selector"},
		"a value in an expression": {spec: "selector: {matchExpressions: [{key: 'a b', operator: In, values: ['d b']}]}", says: "spec.selector"},
		"one that cannot convert":  {spec: "returnTimeout: 2 days", says: "duration"},
	}
	worlds := map[string]*world{}
	for name, tc := range broken {
		worlds[name] = enter(t, base.cluster, nil)
		worlds[name].applyPolicy("typo", tc.spec+", "+surviveZone)
		worlds[name].applyPolicy("unwanted", tc.spec)
	}
	base.must(base.ApplyFiles(base.ctx, "", policyCRD))
	tries := 0
	base.eventually("the new schema is in force", func() bool {
		tries++ // A policy that has been stored already may stay as it is.
		return apierrors.IsInvalid(base.applyCustom(policyKind, ordinal("probe", tries), "", "start: Some"))
	})
	base.startBerth(sandbox.BerthOptions{Config: surviveZoneByDefault})

	for name, tc := range broken {
		t.Run(name, func(t *testing.T) {
			w := worlds[name]
			w.t = t
			w.berth = base.berth
			w.addZones(zones{"a": 1, "b": 1, "c": 1})
			w.addData("old", local, "a1")
			w.statefulSet("old", 1)
			w.statefulSet("db", 3, parallel)
			w.wantNoVolume(w.awaitRefused("db-0", "PlacementPolicy typo is invalid", tc.says, "correct the policy"))
			w.awaitWarning("db-0", "InvalidPlacementInput", "PlacementPolicy typo")
			w.awaitRunning("old", 1)

			w.must(w.patchPolicy("typo/status", `{"status": {"groups": 1}}`))
			w.must(w.patchPolicy("unwanted", `{"metadata": {"finalizers": ["test.berth.dev/hold"]}}`))
			w.deletePolicy("unwanted")
			w.must(w.patchPolicy("unwanted", `{"metadata": {"finalizers": null}}`))
			w.must(w.patchPolicy("typo", `{"spec": {"selector": null, "returnTimeout": null}}`))
			w.wantSpread(w.awaitRunning("db", 3), byZone, 1, 1, 1)
		})
	}

	t.Run("a policy changes only the fields that it sets", func(t *testing.T) {
		w := enter(t, base.cluster, base.berth)
		w.addZones(zones{"a": 2, "b": 2})
		w.applyPolicy("team", "disruptionBudget: true")
		w.statefulSet("db", 3)
		w.wantNoVolume(w.awaitRefused("db-2", "add a node in another zone"))

		w.applyPolicy("team", "survive: None")
		w.wantSpread(w.awaitRunning("db", 3), byZone, 2, 1)
	})

	t.Run("a policy with every field of the first release", func(t *testing.T) {
		w := enter(t, base.cluster, base.berth)
		w.addZones(zones{"a": 2, "b": 2})
		w.applyPolicy("old", "selector: {matchLabels: {app: db}, matchExpressions: [{key: tier, operator: DoesNotExist}]}, "+
			"quorum: Majority, levels: [kubernetes.io/hostname], survive: kubernetes.io/hostname, enforcement: Required, start: All, "+
			"disruptionBudget: true")
		w.statefulSet("db", 3)
		w.wantSpread(w.awaitRunning("db", 3), byNode, 1, 1, 1)
	})
}

func TestAPIServerChecksTheLargestSelector(t *testing.T) {
	w := newStockWorld(t)
	const most = 1024
	var labels, expressions []string
	for i := range most {
		key := fmt.Sprintf("%s/k%d", strings.Repeat("x", 60)+strings.Repeat("."+strings.Repeat("x", 60), 3), i)
		labels = append(labels, key+": v")
		expressions = append(expressions, "{key: "+key+", operator: Exists}")
	}
	for _, selector := range []string{
		"matchLabels: {" + strings.Join(labels, ", ") + "}",
		"matchExpressions: [" + strings.Join(expressions, ", ") + "]",
	} {
		w.applyPolicy("large", "selector: {"+selector+"}")
		err := w.applyCustom(policyKind, "large", "", "selector: {"+strings.Replace(selector, "/k1023", "/k 1023", 1)+"}")
		if !apierrors.IsInvalid(err) || !strings.Contains(err.Error(), "the key of a label") {
			t.Errorf("one bad key among %d gave %.300v", most, err)
		}
	}
}
