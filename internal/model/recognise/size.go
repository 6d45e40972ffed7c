package recognise

import (
	"fmt"
	"slices"

	"github.com/google/cel-go/cel"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"berth.dev/berth/internal/model/policy"
	"berth.dev/berth/internal/model/survival"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// Need is how many members an operator's resource says that a group needs. The zero value is for one that says nothing.
type Need struct {
	// Write is how many must be up for the database to take writes.
	Write int
	// Failover is how many must be up to replace a primary that is lost.
	Failover int
}

// Most returns how many members are enough, wherever the primary was.
func (n Need) Most() int { return max(n.Write, n.Failover) }

// Declared is a number of members that an operator's resource asks for or, if Need is set, that it needs.
type Declared struct {
	// Database, Pool and Groups say which members it is about, as they do for a pod.
	Database string
	Pool     string
	Groups   survival.Groups
	Count    int
	Need     Need
	// Outside is how many more it lists that are no pods of this cluster.
	Outside int
	// Stopped is true if the database is shut down on purpose, and keeps its data.
	Stopped bool
	// Quorum, if set, replaces the recogniser's for those groups.
	Quorum berth.Quorum
}

// ReadsSize reports whether the operator's resource says how many members there are. r may be nil.
func (r *Recogniser) ReadsSize() bool { return r != nil && r.members != nil }

// ReadsNeed reports whether the operator's resource says how many members are needed. r may be nil.
func (r *Recogniser) ReadsNeed() bool { return r != nil && r.needed != nil }

// ReadsKind reports whether objects of a kind are of the operator's resource. A file gives only kinds, and there is no
// server to ask for their resources.
func (r *Recogniser) ReadsKind(kind schema.GroupKind) bool {
	if r.Size == nil || kind.Group != r.Resource.Group {
		return false
	}
	if r.Size.Kind != "" {
		return kind.Kind == r.Size.Kind
	}
	return isRegularPlural(r.Resource.GroupResource(), kind)
}

// isRegularPlural reports whether a resource has the group of a kind, and is named for it in one of the usual ways.
func isRegularPlural(resource schema.GroupResource, kind schema.GroupKind) bool {
	// apimachinery's plural covers Cluster, Redis and Policy. It misses Elasticsearch and Sandbox, which take "es", Valkey,
	// which keeps its "y", and kinds that are their own plural.
	plural, singular := meta.UnsafeGuessKindToResource(kind.WithVersion(""))
	spellings := []string{plural.Resource, singular.Resource + "es", singular.Resource + "s", singular.Resource}
	return kind.Group == resource.Group && slices.Contains(spellings, resource.Resource)
}

// Declare reads the members that one of the operator's resources asks for, and those that it needs.
func (r *Recogniser) Declare(object *unstructured.Unstructured) ([]Declared, error) {
	pools, err := r.entries(r.members, object)
	if err != nil {
		return nil, fmt.Errorf("size.members of recogniser %s: %w", r.Name, err)
	}
	needs, err := r.entries(r.needed, object)
	if err != nil {
		return nil, fmt.Errorf("size.needed of recogniser %s: %w", r.Name, err)
	}
	var declared []Declared
	for _, e := range pools {
		d := r.about(e)
		d.Count = max(e.Count, 0)
		declared = append(declared, d)
	}
	for _, e := range needs {
		d := r.about(e)
		d.Need = Need{Write: max(e.Count, 1), Failover: max(e.Failover, 0)}
		declared = append(declared, d)
	}
	// An entry that is in no group, such as a node set that only coordinates, declares no member.
	return slices.DeleteFunc(declared, func(d Declared) bool { return d.Groups == 0 }), nil
}

// about returns which members an entry is about.
func (r *Recogniser) about(e entry) Declared {
	return Declared{
		Database: r.database(e.Labels),
		Pool:     r.Pool(e.Labels),
		Groups:   r.groupsOf(e.Labels),
		Outside:  e.Outside,
		Stopped:  e.Stopped,
		Quorum:   e.Quorum,
	}
}

// entries evaluates an expression, which may be nil.
func (r *Recogniser) entries(program cel.Program, object *unstructured.Unstructured) ([]entry, error) {
	if program == nil {
		return nil, nil
	}
	entries, err := evaluate(program, object)
	if err != nil {
		return nil, err
	}
	for _, e := range entries {
		if r.database(e.Labels) == "" {
			return nil, fmt.Errorf("labels %v must include each of groupLabels %v", e.Labels, r.GroupLabels)
		}
		if e.Quorum == "" {
			continue
		}
		if errs := policy.ValidateQuorum(field.NewPath("quorum"), e.Quorum); len(errs) > 0 {
			return nil, errs.ToAggregate()
		}
	}
	return entries, nil
}
