package policy_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"berth.dev/berth/internal/model/policy"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

func selecting(selector *berth.Selector) *policy.Policy {
	return policy.Compile(&berth.PlacementPolicy{Spec: berth.PlacementPolicySpec{Selector: selector}})
}

func TestASelectorMeansWhatUpstreamsDoes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	someLabels := func(most int) map[string]string {
		set := map[string]string{}
		for range random.IntN(most + 1) {
			set[pick("a", "b", "c")] = pick("", "x", "y")
		}
		return set
	}
	for range 5000 {
		upstream := &metav1.LabelSelector{MatchLabels: someLabels(1)}
		for range random.IntN(4) {
			operator := pick("In", "NotIn", "Exists", "DoesNotExist")
			requirement := metav1.LabelSelectorRequirement{Key: pick("a", "b", "c"), Operator: metav1.LabelSelectorOperator(operator)}
			if strings.HasSuffix(operator, "In") {
				requirement.Values = []string{pick("", "x", "y"), pick("", "x", "y")}
			}
			upstream.MatchExpressions = append(upstream.MatchExpressions, requirement)
		}
		stored, err := json.Marshal(upstream)
		if err != nil {
			t.Fatal(err)
		}
		want, err := metav1.LabelSelectorAsSelector(upstream)
		if err != nil {
			t.Fatal(err)
		}

		pod := someLabels(4)
		if got := compile(t, "p", 0, "selector: "+string(stored)).Selects(pod); got != want.Matches(labels.Set(pod)) {
			t.Fatalf("%s selects %v: %t", stored, pod, got)
		}
	}
}

func TestWhatIsSaidOfAHugePolicyIsShort(t *testing.T) {
	err := selecting(&berth.Selector{MatchLabels: map[string]berth.LabelValue{strings.Repeat("x", 200_000): "y"}}).Err
	if err == nil || len(err.Error()) > 1000 {
		t.Errorf("got %.1100v", err)
	}
}

// The time must not grow with the size of the selectors.
func BenchmarkResolveAmong100Policies(b *testing.B) {
	for _, terms := range []int{1, 5000} {
		selector := &berth.Selector{}
		for i := range terms {
			selector.MatchExpressions = append(selector.MatchExpressions, berth.Requirement{
				Key: "app", Operator: metav1.LabelSelectorOpNotIn, Values: []berth.LabelValue{berth.LabelValue(fmt.Sprint("other-", i))},
			})
		}
		var policies []*policy.Policy
		for range 100 {
			policies = append(policies, selecting(selector))
		}
		b.Run(fmt.Sprint(terms, " terms"), func(b *testing.B) {
			for b.Loop() {
				policy.Resolve(policies, berth.Placement{}, policy.Operator{}, podLabels)
			}
		})
	}
}
