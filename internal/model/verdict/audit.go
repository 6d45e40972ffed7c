package verdict

import (
	"cmp"
	"slices"

	v1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/model/policy"
	"berth.dev/berth/internal/model/recognise"
	"berth.dev/berth/internal/model/topology"
	"berth.dev/berth/internal/source/snapshot"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// Options say what to audit.
type Options struct {
	Recognisers recognise.Set
	// DefaultPolicy, if set, returns the policy for the pods that name a scheduler, where no PlacementPolicy selects them.
	DefaultPolicy func(scheduler string) berth.Placement
	// Namespace, if set, is the only one to report.
	Namespace string
	// Selector, if set, keeps the groups of which it matches a member.
	Selector labels.Selector
	Loss     Loss
}

type auditor struct {
	Judge
	Loss     Loss
	snapshot *snapshot.Snapshot
}

// frozen is a snapshot as a [Cluster]. It spares each member the search for its policies and the default class.
type frozen struct {
	*snapshot.Snapshot
	fleet     *topology.Fleet
	policies  map[string][]*policy.Policy
	byDefault *storagev1.StorageClass
}

func (f frozen) DefaultClass() *storagev1.StorageClass      { return f.byDefault }
func (f frozen) Policies(namespace string) []*policy.Policy { return f.policies[namespace] }

func (f frozen) Node(name string) *v1.Node {
	if node, ok := f.fleet.Index(name); ok {
		return f.fleet.Node(node)
	}
	return nil
}

// Run audits a snapshot.
func Run(s *snapshot.Snapshot, options Options) (*Report, error) {
	index, err := s.Index(options.Recognisers)
	if err != nil {
		return nil, err
	}
	if options.DefaultPolicy == nil {
		options.DefaultPolicy = func(string) berth.Placement { return berth.Placement{} }
	}
	a := &auditor{
		Judge: Judge{Index: index, DefaultPolicy: options.DefaultPolicy, blind: s.Lacks(snapshot.Nodes, "")},
		Loss:  options.Loss, snapshot: s,
	}
	a.buildFleet()
	a.Cluster = frozen{s, a.Fleet, s.CompiledPolicies(), s.DefaultClass()}
	lost, err := a.lostNodes()
	if err != nil {
		return nil, err
	}

	r := &Report{
		TypeMeta: metav1.TypeMeta{APIVersion: APIVersion, Kind: "Audit"},
		Groups:   []*Group{}, Missing: s.Missing, LostNodes: lost.Len(), StrayNode: a.stray,
	}
	for _, key := range index.Keys() {
		if options.Namespace != "" && key.Namespace != options.Namespace {
			continue
		}
		if db := index.Resolve(key, nil, a.Fleet); selects(options.Selector, db) {
			r.Groups = append(r.Groups, a.Groups(db)...)
		}
	}
	if lost.Len() > 0 {
		for _, g := range r.Groups {
			g.NeededAfterLoss = g.neededWithout(lost.Has)
			g.AfterLoss = a.afterLoss(g, lost)
		}
	}
	slices.SortFunc(r.Groups, worstFirst)
	r.Map = a.expose(r.Groups)
	r.Domains = r.Map.worst()
	return r, nil
}

func (a *auditor) buildFleet() {
	a.Fleet = topology.NewFleet(a.snapshot.Nodes)
	unseen := sets.New[string]()
	for _, pod := range a.snapshot.Pods {
		if _, ok := a.Fleet.Index(pod.Spec.NodeName); !ok && pod.Spec.NodeName != "" {
			unseen.Insert(pod.Spec.NodeName)
		}
	}
	if a.blind {
		var nodes []*v1.Node
		for name := range unseen {
			nodes = append(nodes, &v1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{v1.LabelHostname: name}}})
		}
		a.Fleet = topology.NewFleet(nodes)
	} else if unseen.Len() > 0 && a.snapshot.Server == nil {
		a.stray = sets.List(unseen)[0]
	}
}

func selects(selector labels.Selector, db *group.Database) bool {
	return selector == nil || selector.Empty() ||
		slices.ContainsFunc(models(db), func(m group.Model) bool { return selector.Matches(labels.Set(m.Pod.Labels)) })
}

// worstFirst orders by the effect of the loss, the verdict, and then the narrowest level that fails.
func worstFirst(a, b *Group) int {
	if a.AfterLoss != nil && a.AfterLoss.Effect != b.AfterLoss.Effect {
		return cmp.Compare(slices.Index(Effects(), a.AfterLoss.Effect), slices.Index(Effects(), b.AfterLoss.Effect))
	}
	if a.Verdict != b.Verdict {
		return cmp.Compare(slices.Index(Verdicts(), a.Verdict), slices.Index(Verdicts(), b.Verdict))
	}
	if order := cmp.Compare(a.sturdiness(), b.sturdiness()); order != 0 && a.Verdict == AtRisk {
		return order
	}
	return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Source, b.Source))
}
