package groups

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/model/policy"
	"berth.dev/berth/internal/model/recognise"
	"berth.dev/berth/internal/model/topology"
	"berth.dev/berth/internal/model/verdict"
)

// listPatience is how long a caller waits for the first list of a custom resource.
const listPatience = 10 * time.Second

// Database derives a database from what is known now.
func (m *Model) Database(key group.Key) *group.Database { return m.Index.Resolve(key, nil, m.Fleet()) }

// sized derives databases, and returns the fleet that their pins refer to. An operator's resource is watched from the
// first database that needs it. They are derived again once it has been read, since a wrong size would be acted on.
func (m *Model) sized(ctx context.Context, keys []group.Key) (databases []*group.Database, fleet *topology.Fleet, err error) {
	err = wait.PollUntilContextTimeout(ctx, 10*time.Millisecond, listPatience, true, func(context.Context) (bool, error) {
		before, tried := m.custom.Tried()
		if !tried {
			return false, nil
		}
		databases, fleet = make([]*group.Database, len(keys)), m.Fleet()
		for i, key := range keys {
			databases[i] = m.Index.Resolve(key, nil, fleet)
		}
		after, _ := m.custom.Tried()
		return after == before, nil
	})
	if err != nil {
		return nil, nil, fmt.Errorf("waiting for policies and operators' resources to be listed: %w", err)
	}
	return databases, fleet, nil
}

// SizeUnlisted reports whether a database's operator may declare a size that cannot be read.
func (m *Model) SizeUnlisted(db *group.Database) bool { return m.custom.SizeUnlisted(db.Recogniser) }

// Namespace is the groups of a namespace, with the policies that they were judged by.
type Namespace struct {
	Groups   []*verdict.Group
	Policies []*policy.Policy
}

// Judge gives the verdicts of a namespace. A proposed policy, if any, stands in for the stored one of its name.
func (m *Model) Judge(ctx context.Context, namespace string, proposed *policy.Policy) (Namespace, error) {
	databases, fleet, err := m.sized(ctx, m.Index.KeysIn(namespace))
	if err != nil {
		return Namespace{}, err
	}
	if m.custom.PoliciesUnlisted() {
		return Namespace{}, errors.New("PlacementPolicies cannot be listed; the controller's log says why")
	}
	n := Namespace{Policies: m.Policies(namespace)}
	if proposed != nil {
		n.Policies = append(slices.DeleteFunc(n.Policies, func(p *policy.Policy) bool { return p.Name == proposed.Name }), proposed)
	}
	for _, db := range databases {
		judge := verdict.Judge{
			Cluster: view{m, n.Policies, db.Recogniser}, Index: m.Index, Fleet: fleet, DefaultPolicy: m.Settings.DefaultPolicy,
		}
		n.Groups = append(n.Groups, judge.Groups(db)...)
	}
	return n, nil
}

// view is the model as the verdict on one database needs it.
type view struct {
	*Model
	policies   []*policy.Policy
	recogniser *recognise.Recogniser
}

func (v view) Policies(string) []*policy.Policy { return v.policies }

// Lacks can be true only of an operator's resource: without any other, the caches would not have synced.
func (v view) Lacks(resource, _ string) bool {
	return v.recogniser != nil && resource == v.recogniser.Resource.GroupResource().String() && v.custom.SizeUnlisted(v.recogniser)
}
