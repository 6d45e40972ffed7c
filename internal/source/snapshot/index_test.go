package snapshot

import (
	"strings"
	"testing"

	coordinationv1 "k8s.io/api/coordination/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/model/recognise"
)

func builtinRecognisers(t *testing.T) recognise.Set {
	t.Helper()
	set, err := recognise.New(field.NewPath("recognisers"), nil)
	if err != nil {
		t.Fatal(err)
	}
	return set
}

func TestOthersAreFoundByGroupAndKind(t *testing.T) {
	s, err := fromText(`
{apiVersion: coordination.k8s.io/v1, kind: Lease, metadata: {name: wanted}}
---
{apiVersion: coordination.k8s.io/v1beta1, kind: LeaseCandidate, metadata: {name: longer}}
---
{apiVersion: example.com/v1, kind: Lease, metadata: {name: namesake}}`)
	if err != nil {
		t.Fatal(err)
	}
	if found := s.Of(coordinationv1.Resource(Leases)); len(found) != 1 || found[0].GetName() != "wanted" {
		t.Errorf("got %v, want only the lease named wanted", found)
	}
}

func TestAnIndexHasTheSizesThatCanBeReadAndNotesTheRest(t *testing.T) {
	s, err := fromText(`
{apiVersion: postgresql.cnpg.io/v1, kind: Cluster, metadata: {namespace: shop, name: db}, spec: {instances: 3}}
---
{apiVersion: postgresql.cnpg.io/v1, kind: Pooler, metadata: {namespace: shop, name: db}, spec: {instances: 9}}
---
{apiVersion: postgresql.cnpg.io/v1, kind: Cluster, metadata: {namespace: shop, name: sizeless}, spec: {}}`)
	if err != nil {
		t.Fatal(err)
	}
	recognisers := builtinRecognisers(t)
	index, err := s.Index(recognisers)
	if err != nil {
		t.Fatal(err)
	}
	members := 0
	key := group.Key{Namespace: "shop", Kind: "cloudnative-pg", Name: "db"}
	for _, pool := range index.Declared(recognisers.Named(key.Kind), key) {
		members += pool.Count
	}
	if members != 3 {
		t.Errorf("got %d members, want 3", members)
	}
	if why := s.Missing["clusters.postgresql.cnpg.io"]; !strings.HasPrefix(why, "shop/sizeless: ") {
		t.Errorf("clusters are missing because of %q, want shop/sizeless named", why)
	}
}
