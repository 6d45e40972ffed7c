package verdict

import (
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"

	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/model/survival"
	"berth.dev/berth/internal/text"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// The resources that a verdict rests on, as [Cluster.Lacks] is asked about them and as [Group.Missing] names them.
const (
	resourceNodes        = "nodes"
	resourcePods         = "pods"
	resourceClaims       = "persistentvolumeclaims"
	resourceVolumes      = "persistentvolumes"
	resourceStatefulSets = "statefulsets"
	resourceClasses      = "storageclasses"
	resourcePolicies     = "placementpolicies"
)

// blind reports whether the nodes could not be read.
func (j *Judge) blind() bool { return j.Cluster.Lacks(resourceNodes, "") }

// operatorUnread reports whether the operator's resource, which says how many members a database has or needs, could not
// be read. Either the kind could not be listed, or the members have an owner of its API group that was not found.
func (j *Judge) operatorUnread(db *group.Database) bool {
	if db.Recogniser == nil || db.Recogniser.Size == nil {
		return false
	}
	return j.Cluster.Lacks(operatorResource(db), db.Key.Namespace) || db.NeedsUnseen()
}

func operatorResource(db *group.Database) string {
	return db.Recogniser.Resource.GroupResource().String()
}

// missing names what keeps the view of a database from being whole.
func (j *Judge) missing(db *group.Database, operatorUnread bool) []string {
	missing := j.unreadResources(db)
	if operatorUnread {
		missing = append(missing, operatorResource(db))
	}
	missing = append(missing, j.brokenPolicies(db)...)
	if !db.Declared {
		missing = append(missing, "its size (annotate its pods with "+berth.AnnotationMembers+")")
	}
	if db.Misfit != nil {
		missing = append(missing, "a shape that fits ("+db.Misfit.Problem+")")
	}
	if db.TooManyShards {
		missing = append(missing, fmt.Sprintf("a check of each shard (Berth tells %d apart)", berth.MaxShards))
	}
	if db.Outside {
		missing = append(missing, "the members outside this cluster")
	}
	// A single object is named only if nothing else is, since a resource that could not be read would explain it.
	if len(missing) > 0 {
		return missing
	}
	if object := j.unseenStorage(db); object != "" {
		return []string{object}
	}
	return nil
}

// brokenPolicies names what is invalid in a database's namespace. Any such policy may be meant for it, and may ask for more
// than is judged. One with enforcement: Preferred lets members be placed meanwhile, but does not say what they should survive.
func (j *Judge) brokenPolicies(db *group.Database) []string {
	var missing []string
	for _, p := range j.Cluster.Policies(db.Key.Namespace) {
		if p.Err != nil {
			missing = append(missing, "a valid spec in PlacementPolicy "+p.Name)
		}
	}
	slices.Sort(missing)
	return missing[:min(len(missing), text.MostListed)]
}

// unreadResources returns the built-in resources that a database's verdict rests on, and that could not be read.
func (j *Judge) unreadResources(db *group.Database) []string {
	resources := []string{resourceNodes, resourcePods, resourceStatefulSets, resourcePolicies, resourceClaims}
	hasClaims := slices.ContainsFunc(db.Members, func(member *group.Member) bool { return len(member.Claims) > 0 })
	if hasClaims {
		resources = append(resources, resourceVolumes, resourceClasses)
	}
	var unread []string
	for _, resource := range append(resources, db.OtherSetsUnseen()...) {
		if j.Cluster.Lacks(resource, db.Key.Namespace) {
			unread = append(unread, resource)
		}
	}
	return unread
}

// unseenStorage names the first volume or claim that a member refers to and that was not found, or returns "".
func (j *Judge) unseenStorage(db *group.Database) string {
	for _, member := range db.Members {
		if member.Lost {
			continue
		}
		if member.Pin.Unseen != "" {
			return "the volume of claim " + member.Pin.Unseen
		}
		if member.Node == "" {
			continue // The claims of a pod that has no node may be still to come.
		}
		if _, complete := j.Index.ClaimsOf(member.Pod); !complete {
			return "a claim of pod " + member.Pod.Name
		}
	}
	return ""
}

// missingOfNodes names what is not known of the nodes, and might change a level that a group is not seen to survive.
func (j *Judge) missingOfNodes(g *Group, levels []survival.LevelAssessment) []string {
	// Without the nodes, "nodes" says it all. And a group with no member to spare survives nothing, wherever it is.
	if j.blind() || g.Size <= g.Needed {
		return nil
	}
	var missing []string
	stray := "node " + j.StrayNode
	for _, level := range levels {
		if level.Outcome == survival.Survives {
			continue
		}
		key := g.tree.Levels[level.Level]
		switch {
		case level.Unlabelled && key != v1.LabelHostname:
			missing = append(missing, "the label "+key+" on some of its nodes")
		case j.StrayNode != "" && !slices.Contains(missing, stray):
			missing = append(missing, stray) // With all the nodes, more might be possible.
		}
	}
	return missing
}
