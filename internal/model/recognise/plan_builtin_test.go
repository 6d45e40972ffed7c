package recognise_test

import (
	"fmt"
	"maps"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/yaml"

	"berth.dev/berth/internal/model/recognise"
	berthconfig "berth.dev/berth/pkg/apis/config/v1"
)

// builtinPlans returns the names of the recognisers that have a file in plans.
func builtinPlans(t *testing.T) []string {
	t.Helper()
	files, err := os.ReadDir("plans")
	if err != nil {
		t.Fatal(err)
	}
	var names []string
	for _, file := range files {
		names = append(names, strings.TrimSuffix(file.Name(), ".yaml"))
	}
	return names
}

func derive(t *testing.T, set recognise.Set, objects []*unstructured.Unstructured) []recognise.Workload {
	t.Helper()
	workloads, err := set.Workloads(objects[0], objects[1:])
	if err != nil {
		t.Fatal(err)
	}
	return workloads
}

// New leaves the built-in plans uncompiled, but compiles a user's copy of one.
func TestEveryBuiltInPlanCompiles(t *testing.T) {
	set := compile(t, "")
	for _, name := range builtinPlans(t) {
		r := set.Named(name)
		if r == nil || r.Plan == nil {
			t.Fatalf("plans/%s.yaml is not the plan of a recogniser", name)
		}
		if _, err := recognise.New(field.NewPath(name), []berthconfig.Recogniser{r.Recogniser}); err != nil {
			t.Error(err)
		}
	}
}

func TestPlansDependOnNeitherOrderNorChance(t *testing.T) {
	set := compile(t, "")
	for _, name := range builtinPlans(t) {
		objects := sample(t, name)
		first := derive(t, set, objects)
		for range 10 {
			slices.Reverse(objects[1:])
			if again := derive(t, set, objects); !reflect.DeepEqual(again, first) {
				t.Fatalf("%s gave %v, and then %v", name, first, again)
			}
		}
		if !reflect.DeepEqual(objects, sample(t, name)) {
			t.Errorf("%s changed its objects", name)
		}
	}
}

// forPod returns the metadata of a pod's template or claim, as it is for that pod.
func forPod(meta metav1.ObjectMeta, pod string) *metav1.ObjectMeta {
	filled := &metav1.ObjectMeta{Name: strings.ReplaceAll(meta.Name, recognise.PodPlaceholder, pod), Labels: map[string]string{}}
	for key, value := range meta.Labels {
		filled.Labels[key] = strings.ReplaceAll(value, recognise.PodPlaceholder, pod)
	}
	return filled
}

// recognised returns the members among the pods of workloads. It checks that the claims that an operator makes itself are
// those members', and that a workload's selector picks no other's pods.
func recognised(t *testing.T, set recognise.Set, workloads []recognise.Workload) []recognise.Declared {
	t.Helper()
	var members []recognise.Declared
	for _, w := range workloads {
		pod := fmt.Sprintf("%s-%d", w.Name, w.FirstOrdinal)
		podLabels := forPod(w.Template.ObjectMeta, pod).Labels
		for _, other := range workloads {
			if labels.SelectorFromSet(other.Selector).Matches(labels.Set(podLabels)) != (other.Name == w.Name) {
				t.Errorf("the selector of %s is wrong about %s", other.Name, pod)
			}
		}
		match, role := set.Pod(pod, podLabels)
		if role == recognise.Stranger || role == recognise.Member && match.Member != pod {
			t.Errorf("%s is recognised as %v, %q", pod, role, match.Member)
		}
		for _, claim := range w.Claims {
			meta := forPod(claim.ObjectMeta, pod)
			ofClaim, _ := set.Claim(meta)
			if !w.StatefulSet && (ofClaim.Database != match.Database || ofClaim.Member != match.Member) {
				t.Errorf("claim %s is of %s in %s, and not of %s", meta.Name, ofClaim.Member, ofClaim.Database, pod)
			}
		}
		if role == recognise.Member {
			pool := match.Recogniser.Pool(podLabels)
			members = append(members, recognise.Declared{Database: match.Database, Pool: pool, Groups: match.Groups, Count: w.Replicas})
		}
	}
	return members
}

// totals counts members by their database, pool and groups.
func totals(members []recognise.Declared) map[string]int {
	counts := map[string]int{}
	for _, d := range members {
		if d.Count > 0 {
			counts[fmt.Sprint(d.Database, "/", d.Pool, "/", d.Groups)] += d.Count
		}
	}
	return counts
}

func TestPlannedPodsAreTheMembersThatAreDeclared(t *testing.T) {
	const rs0 = "0.spec.replsets.0."
	cases := map[string]struct {
		edits map[string]string
		want  string
	}{
		"cloudnative-pg":   {map[string]string{"0.spec.tablespaces": "[{name: old, storage: {size: 1Gi}}]"}, "orders instances=3"},
		"berth-postgres":   {nil, "orders-db instances=3"},
		"zalando":          {nil, "shop-ledger instances=3"},
		"crunchy":          {nil, "stock instances=3"},
		"percona-xtradb":   {nil, "billing nodes=3"},
		"rabbitmq":         {nil, "queue nodes=3"},
		"mariadb-operator": {nil, "wiki servers=3"},
		"eck":              {map[string]string{"0.spec.nodeSets.0.config": "null"}, "logs masters+data=3, logs hot=3"},
		"strimzi": {
			map[string]string{"2.spec.roles": "[controller, broker]"},
			"events[brokers] brokers=3, events[controllers] controllers+brokers=3",
		},
		"percona-mongodb": {
			map[string]string{
				rs0 + "size": "4", rs0 + "arbiter.enabled": "true", rs0 + "nonvoting.enabled": "true", rs0 + "hidden.enabled": "true",
			},
			"catalog/rs0 voters+data=4, catalog/rs0 voters=1, catalog/rs0 data=1, catalog/rs0 voters+data=2, catalog/cfg voters+data=3",
		},
	}
	set := compile(t, "")
	for _, name := range builtinPlans(t) {
		t.Run(name, func(t *testing.T) {
			r := set.Named(name)
			objects := sample(t, name)
			edit(t, objects, cases[name].edits)
			members := recognised(t, set, derive(t, set, objects))
			if got := describeSizes(r, members); got != cases[name].want {
				t.Errorf("got %q, want %q", got, cases[name].want)
			}
			if !r.ReadsSize() {
				return
			}
			var declared []recognise.Declared
			for _, object := range objects {
				if !r.ReadsKind(object.GroupVersionKind().GroupKind()) {
					continue
				}
				more, err := r.Declare(object)
				if err != nil {
					t.Fatal(err)
				}
				declared = append(declared, more...)
			}
			if !maps.Equal(totals(members), totals(declared)) {
				t.Errorf("it plans %v, and declares %v", totals(members), totals(declared))
			}
		})
	}
}

func TestALargeClusterIsWithinTheCostLimit(t *testing.T) {
	for name, list := range map[string]string{"eck": "nodeSets", "percona-mongodb": "replsets"} {
		objects := sample(t, name)
		first := child(child(objects[0].Object["spec"], list), "0").(map[string]any)
		var many []any
		for i := range 200 {
			next := maps.Clone(first)
			next["name"] = fmt.Sprint("set", i)
			many = append(many, next)
		}
		objects[0].Object["spec"].(map[string]any)[list] = many
		if got := len(derive(t, compile(t, ""), objects)); got < len(many) {
			t.Errorf("%s gave %d workloads for %d %s", name, got, len(many), list)
		}
	}
}

// Whatever an object holds, it gives the same answer twice, and never a panic or a claim without a size.
func FuzzWorkloads(f *testing.F) {
	samples, err := os.ReadDir("testdata/plans")
	if err != nil {
		f.Fatal(err)
	}
	for _, file := range samples {
		text, err := os.ReadFile("testdata/plans/" + file.Name())
		if err != nil {
			f.Fatal(err)
		}
		f.Add(string(text))
	}
	set, err := recognise.New(nil, nil)
	if err != nil {
		f.Fatal(err)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var objects []*unstructured.Unstructured
		for document := range strings.SplitSeq(text, "\n---\n") {
			object := &unstructured.Unstructured{}
			if yaml.Unmarshal([]byte(document), object) != nil {
				return
			}
			objects = append(objects, object)
		}
		workloads, err := set.Workloads(objects[0], objects)
		if err != nil && strings.Contains(err.Error(), "internal error") {
			t.Fatalf("CEL recovered from a panic: %v", err)
		}
		if again, _ := set.Workloads(objects[0], objects); !reflect.DeepEqual(again, workloads) {
			t.Fatalf("it gave %v, and then %v", workloads, again)
		}
		for _, w := range workloads {
			for _, claim := range w.Claims {
				if claim.Spec.Resources.Requests.Storage().Sign() <= 0 {
					t.Errorf("claim %s of %s has no size", claim.Name, w.Name)
				}
			}
		}
	})
}
