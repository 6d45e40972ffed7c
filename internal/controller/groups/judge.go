package groups

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	corelisters "k8s.io/client-go/listers/core/v1"
	storagelisters "k8s.io/client-go/listers/storage/v1"

	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/model/policy"
	"berth.dev/berth/internal/model/recognise"
	"berth.dev/berth/internal/model/topology"
	"berth.dev/berth/internal/model/verdict"
	"berth.dev/berth/internal/source/objects"
)

const (
	// listPatience is how long a caller waits for the first list of a custom resource.
	listPatience = 10 * time.Second
	// listPoll is how often it looks whether that list has ended.
	listPoll = 10 * time.Millisecond
)

// Namespace is the groups of a namespace, with the policies that they were judged by.
type Namespace struct {
	Groups   []*verdict.Group
	Policies []*policy.Policy
}

// Databases derives those of a namespace, and returns the fleet that their pins refer to. It fails while the policies cannot
// be listed, since whatever is concluded without them would be wrong.
func (m *Model) Databases(ctx context.Context, namespace string) ([]*group.Database, *topology.Fleet, error) {
	databases, fleet, err := m.sized(ctx, m.Index.KeysIn(namespace))
	if err == nil && m.declared.PoliciesUnlisted() {
		return nil, nil, errors.New("PlacementPolicies cannot be listed; the controller's log says why")
	}
	return databases, fleet, err
}

// Judge gives the verdicts of a namespace. A proposed policy, if any, stands in for the stored one of its name.
func (m *Model) Judge(ctx context.Context, namespace string, proposed *policy.Policy) (Namespace, error) {
	databases, fleet, err := m.Databases(ctx, namespace)
	if err != nil {
		return Namespace{}, err
	}

	policies := m.Policies(namespace)
	if proposed != nil {
		policies = slices.DeleteFunc(policies, func(stored *policy.Policy) bool { return stored.Name == proposed.Name })
		policies = append(policies, proposed)
	}

	judged := Namespace{Policies: policies}
	judge := m.newJudge(m.Index, fleet, time.Now())
	for _, db := range databases {
		judge.Cluster = view{Model: m, policies: policies, recogniser: db.Recogniser, unseenSets: db.OtherSetsUnseen()}
		judged.Groups = append(judged.Groups, judge.Groups(db)...)
	}
	return judged, nil
}

// newJudge returns one that still lacks its Cluster.
func (m *Model) newJudge(index *group.Index, fleet *topology.Fleet, now time.Time) *verdict.Judge {
	traces := objects.TracesIn(
		storagelisters.NewCSINodeLister(m.informers.csiNodes.GetIndexer()),
		storagelisters.NewCSIDriverLister(m.informers.drivers.GetIndexer()),
		storagelisters.NewCSIStorageCapacityLister(m.informers.capacities.GetIndexer()),
		corelisters.NewPersistentVolumeLister(m.Index.Volumes))
	return &verdict.Judge{
		Index:         index,
		Fleet:         fleet,
		Now:           now,
		DefaultPolicy: m.Settings.DefaultPolicy,
		Unserved: func(class *storagev1.StorageClass) *topology.NodeSet {
			return traces.Unserved(fleet, class, now)
		},
	}
}

// sized derives databases with the sizes that their operators declare, and returns the fleet that their pins refer to.
//
// An operator's resource is watched only from the first database that needs it, so deriving a database can itself start a
// watch, and then gives a wrong size. The result therefore counts only if every resource had been tried beforehand, and
// no further one was asked for meanwhile. Otherwise the databases are derived again.
func (m *Model) sized(ctx context.Context, keys []group.Key) ([]*group.Database, *topology.Fleet, error) {
	databases := make([]*group.Database, len(keys))
	var fleet *topology.Fleet
	derive := func(context.Context) (done bool, err error) {
		askedBefore, allTried := m.declared.Tried()
		if !allTried {
			return false, nil
		}
		fleet = m.Fleet()
		for i, key := range keys {
			databases[i] = m.Index.Resolve(key, nil, fleet)
		}
		askedAfter, _ := m.declared.Tried()
		return askedAfter == askedBefore, nil
	}
	if err := wait.PollUntilContextTimeout(ctx, listPoll, listPatience, true, derive); err != nil {
		return nil, nil, fmt.Errorf("waiting for policies and operators' resources to be listed: %w", err)
	}
	return databases, fleet, nil
}

// view is the model as the verdict on one database needs it.
type view struct {
	*Model
	policies []*policy.Policy
	// recogniser is that of the database, or nil.
	recogniser *recognise.Recogniser
	// unseenSets are the kinds of StatefulSet that own its pods, and were not found.
	unseenSets []string
}

// Policies returns those that the namespace is being judged by, which may include a proposed one.
func (v view) Policies(string) []*policy.Policy { return v.policies }

// Lacks can be true only of a custom resource: without any other, the caches would not have synced.
func (v view) Lacks(resource, _ string) bool {
	isOperators := v.recogniser != nil && resource == v.recogniser.Resource.GroupResource().String()
	return (isOperators && v.declared.SizeUnlisted(v.recogniser)) || slices.Contains(v.unseenSets, resource)
}
