package declared_test

import (
	"slices"
	"strings"
	"testing"

	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/source/declared"
	"berth.dev/berth/internal/source/snapshot"
)

const saved = `
{apiVersion: berth.dev/v1alpha1, kind: PlacementPolicy, metadata: {namespace: shop, name: orders}}
---
{apiVersion: scheduling.x-k8s.io/v1alpha1, kind: PodGroup, metadata: {namespace: shop, name: gang}, spec: {minMember: 4}}
---
{apiVersion: scheduling.k8s.io/v1alpha1, kind: PodGroup, metadata: {namespace: shop, name: native}, spec: {minMember: 5}}
---
{apiVersion: postgresql.cnpg.io/v1, kind: Cluster, metadata: {namespace: shop, name: db}, spec: {instances: 3}}
---
{apiVersion: postgresql.cnpg.io/v1, kind: Pooler, metadata: {namespace: shop, name: db}, spec: {instances: 9}}
---
{apiVersion: postgresql.cnpg.io/v1, kind: Cluster, metadata: {namespace: shop, name: sizeless}, spec: {}}
---
{apiVersion: postgresql.cnpg.io/v1, kind: Cluster, metadata: {namespace: blog, name: db}, spec: {instances: 2}}
`

func TestFixedResourcesAnswerByKindAndNamespace(t *testing.T) {
	objects, err := snapshot.Decode("test", strings.NewReader(saved))
	if err != nil {
		t.Fatal(err)
	}
	resources := declared.Fixed(objects)

	if policies := resources.Policies("shop"); len(policies) != 1 || policies[0].Name != "orders" {
		t.Errorf("got the policies %v, want orders", policies)
	}
	if got := resources.PolicyNamespaces(); !slices.Equal(got, []string{"shop"}) {
		t.Errorf("got policies in %v, want shop", got)
	}
	for podGroup, want := range map[string]int{"gang": 4, "native": 0, "": 0} {
		if got := resources.MinMember(podIn(podGroup)); got != want {
			t.Errorf("PodGroup %q has %d members, want %d", podGroup, got, want)
		}
	}
	operator := builtin(t, "cloudnative-pg")
	for key, want := range map[group.Key]int{
		{Namespace: "shop", Name: "db"}:       3,
		{Namespace: "blog", Name: "db"}:       2,
		{Namespace: "shop", Name: "sizeless"}: 0,
	} {
		got := 0
		for _, pool := range resources.Declared(operator, key) {
			got += pool.Count
		}
		if got != want {
			t.Errorf("%v declares %d members, want %d", key, got, want)
		}
	}
}

func TestWhatDoesNotConvertIsNotTakenToBeAbsent(t *testing.T) {
	objects, err := snapshot.Decode("test", strings.NewReader(saved+`---
{apiVersion: scheduling.x-k8s.io/v1alpha1, kind: PodGroup, metadata: {namespace: shop, name: odd}, spec: {minMember: many}}
---
{apiVersion: berth.dev/v1alpha1, kind: PlacementPolicy, metadata: {namespace: blog, name: odd, annotations: {a: b}},
 spec: {levels: zone}, status: {groups: 2}}
`))
	if err != nil {
		t.Fatal(err)
	}
	resources := declared.Fixed(objects)

	odd := resources.Policies("blog")[0]
	if odd.Err == nil || odd.Name != "odd" || odd.Status.Groups != 2 || odd.Annotations != nil {
		t.Errorf("got the policy %+v with the error %v, want it broken, with its status and without annotations", odd.PlacementPolicy, odd.Err)
	}
	for _, tc := range []struct{ podGroup, database, want string }{
		{podGroup: "gang", database: "db"},
		{podGroup: "odd", database: "db", want: "podgroups.scheduling.x-k8s.io odd"},
		{database: "sizeless", want: "clusters.postgresql.cnpg.io sizeless"},
	} {
		why := resources.Unreadable(podIn(tc.podGroup), builtin(t, "cloudnative-pg"), group.Key{Namespace: "shop", Name: tc.database})
		if (why == nil) != (tc.want == "") || (why != nil && !strings.Contains(why.Words().Message, tc.want)) {
			t.Errorf("%+v: got %v", tc, why)
		}
	}
}

func TestFixedResourcesWithoutObjectsAreKnownToBeEmpty(t *testing.T) {
	resources := declared.Fixed(nil)
	operator := builtin(t, "cloudnative-pg")
	if err := catchUp(t, resources, podIn("gang"), operator); err != nil {
		t.Error(err)
	}
	if resources.Watched() || resources.PoliciesUnlisted() || resources.SizeUnlisted(operator) || resources.SizeUnreadable(operator) != nil {
		t.Error("they are watched, unlisted or unreadable")
	}
	if policies := resources.Policies("shop"); len(policies) != 0 {
		t.Errorf("got the policies %v, want none", policies)
	}
}
