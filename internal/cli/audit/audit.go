package audit

import (
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/labels"

	"berth.dev/berth/internal/cli/output"
	"berth.dev/berth/internal/model/recognise"
	"berth.dev/berth/internal/model/verdict"
	"berth.dev/berth/internal/source/snapshot"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// Options say what to audit.
type Options struct {
	Recognisers recognise.Set
	// PassingTaints are as in the scheduler's configuration.
	PassingTaints []string
	// DefaultPolicy, if set, returns the policy for the pods that name a scheduler, where no PlacementPolicy selects them.
	DefaultPolicy func(scheduler string) berth.Placement
	// Serves, if set, reports whether a scheduler's name is Berth's. By default only "berth" is.
	Serves func(scheduler string) bool
	// Namespace, if set, is the only one to report.
	Namespace string
	// Selector, if set, keeps the groups of which it matches a member.
	Selector labels.Selector
	// Loss, unless it is empty, asks what would be left of each group without some nodes.
	Loss verdict.Loss
}

// Run audits a snapshot.
func Run(cluster *snapshot.Snapshot, options Options) (*Report, error) {
	judge, err := NewJudge(cluster, options)
	if err != nil {
		return nil, err
	}
	groups := judgeSelected(judge, options)
	lostNodes, err := judge.Lose(options.Loss, groups)
	if err != nil {
		return nil, blameMissingNodes(err, cluster)
	}

	// The map refers to groups by their positions, so they are sorted first.
	slices.SortFunc(groups, verdict.WorstFirst)
	exposure := judge.Expose(groups)
	report := &Report{
		TypeMeta:  output.TypeMeta("Audit"),
		Groups:    groups,
		Domains:   exposure.Worst(),
		Ungrouped: ungrouped(cluster.Pods, judge.Index, options),
		Missing:   cluster.Missing,
		Map:       exposure,
		LostNodes: lostNodes,
		StrayNode: judge.StrayNode,
		judge:     judge,
	}
	if report.HasMoves() {
		report.Unchecked = "free room is not checked"
	}
	return report, nil
}

// judgeSelected judges the databases that the namespace and the selector keep. It never returns nil, which JSON would
// give as null.
func judgeSelected(judge *verdict.Judge, options Options) []*verdict.Group {
	groups := []*verdict.Group{}
	for _, key := range judge.Index.Keys() {
		if options.Namespace != "" && key.Namespace != options.Namespace {
			continue
		}
		db := judge.Index.Resolve(key, nil, judge.Fleet)
		if verdict.Selects(options.Selector, db) {
			groups = append(groups, judge.Groups(db)...)
		}
	}
	return groups
}

// blameMissingNodes rewords the refusal of a loss if the nodes could not be read, since the user may then have made no slip.
func blameMissingNodes(err error, cluster *snapshot.Snapshot) error {
	var noNode *verdict.NoNodeError
	if !errors.As(err, &noNode) || !cluster.Lacks(snapshot.Nodes, "") {
		return err
	}
	why := cluster.Missing[snapshot.Nodes]
	if noNode.Label == nil {
		return fmt.Errorf("no pod that could be read is on node %q, and nodes are missing: %s", noNode.Node, why)
	}
	return fmt.Errorf("cannot tell which nodes have %s=%s, since nodes are missing: %s; try --lose-node",
		noNode.Label.Key, noNode.Label.Value, why)
}
