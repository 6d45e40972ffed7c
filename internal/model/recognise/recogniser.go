package recognise

import (
	"regexp"

	"github.com/google/cel-go/cel"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	berthconfig "berth.dev/berth/pkg/apis/config/v1"
)

// MaxGroups is the most groups that a recogniser may declare.
const MaxGroups = 8

// Recogniser is a compiled declaration.
type Recogniser struct {
	berthconfig.Recogniser
	// Resource is the operator's resource that Size reads. It is zero without a Size.
	Resource schema.GroupVersionResource

	// pods matches all the operator's pods, members or not.
	pods labels.Selector
	// groups has the selectors of each of Groups. A group without any has every member.
	groups [][]labels.Selector
	// votesTakenFrom has, for each of Groups, the selector of its Votes, or nil.
	votesTakenFrom []labels.Selector
	// podName captures the member from a pod's name. It may be nil.
	podName *regexp.Regexp
	// claims matches the members' claims, or nothing if none are declared.
	claims labels.Selector
	// primary matches a primary's pod or claims. It may be nil.
	primary labels.Selector
	// claimName captures the member from a claim's name. It may be nil.
	claimName *regexp.Regexp
	// members and needed are the expressions of Size. Either may be nil.
	members cel.Program
	needed  cel.Program
	// shardOf is the expression ShardOf, or nil.
	shardOf cel.Program
	// moves is Moves. It is zero without one.
	moves moves
	// plan is Plan, or nil.
	plan *plan
}

// Set is a list of recognisers, in the order in which they are tried.
type Set []*Recogniser

// Named returns the recogniser with the given name, or nil.
func (s Set) Named(name string) *Recogniser {
	for _, r := range s {
		if r.Name == name {
			return r
		}
	}
	return nil
}
