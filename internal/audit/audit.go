package audit

import (
	"cmp"
	"slices"

	v1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"berth.dev/berth/internal/group"
	"berth.dev/berth/internal/policy"
	"berth.dev/berth/internal/recognise"
	"berth.dev/berth/internal/snapshot"
	"berth.dev/berth/internal/topology"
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
	Options
	snapshot *snapshot.Snapshot
	index    *group.Index
	fleet    *topology.Fleet
	policies map[string][]*policy.Policy
	classes  classes
	// blind is true if the nodes could not be read. The fleet then has only the names that pods give.
	blind bool
	// stray is a node that a pod of a file is on, and that the file lacks.
	stray string
	// outside are the databases that have members beyond the cluster.
	outside sets.Set[group.Key]
}

// classes spares each member the search for the default class.
type classes struct {
	*snapshot.Snapshot
	byDefault *storagev1.StorageClass
}

func (c classes) DefaultClass() *storagev1.StorageClass { return c.byDefault }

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
		Options: options, snapshot: s, index: index, policies: s.CompiledPolicies(), classes: classes{s, s.DefaultClass()},
		blind: s.Lacks(snapshot.Nodes, ""), outside: withOutsiders(s),
	}
	a.buildFleet()
	lost, err := a.lostNodes()
	if err != nil {
		return nil, err
	}

	r := &Report{
		TypeMeta: metav1.TypeMeta{APIVersion: APIVersion, Kind: "Audit"},
		Groups:   []*Group{}, Missing: s.Missing, LostNodes: lost.Len(), StrayNode: a.stray,
	}
	for _, key := range index.Keys() {
		if options.Namespace == "" || key.Namespace == options.Namespace {
			r.Groups = append(r.Groups, a.judge(index.Resolve(key, nil, a.fleet))...)
		}
	}
	if lost.Len() > 0 {
		for _, g := range r.Groups {
			g.AfterLoss = a.afterLoss(g, lost)
		}
	}
	slices.SortFunc(r.Groups, worstFirst)
	r.Map = a.expose(r.Groups)
	r.Domains = r.Map.worst()
	return r, nil
}

func (a *auditor) buildFleet() {
	a.fleet = topology.NewFleet(a.snapshot.Nodes)
	unseen := sets.New[string]()
	for _, pod := range a.snapshot.Pods {
		if _, ok := a.fleet.Index(pod.Spec.NodeName); !ok && pod.Spec.NodeName != "" {
			unseen.Insert(pod.Spec.NodeName)
		}
	}
	if a.blind {
		var nodes []*v1.Node
		for name := range unseen {
			nodes = append(nodes, &v1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{v1.LabelHostname: name}}})
		}
		a.fleet = topology.NewFleet(nodes)
	} else if unseen.Len() > 0 && a.snapshot.Server == nil {
		a.stray = sets.List(unseen)[0]
	}
}

// tree always has the hosts, since a verdict speaks of them whatever levels a policy names.
func (a *auditor) tree(levels []string) *topology.Tree {
	if !slices.Contains(levels, v1.LabelHostname) && len(levels) < topology.MaxLevels {
		levels = append(slices.Clip(levels), v1.LabelHostname)
	}
	return a.fleet.Tree(levels)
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
