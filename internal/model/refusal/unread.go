package refusal

import berth "berth.dev/berth/pkg/apis/berth/v1alpha1"

// PoliciesForbidden is a new member of a cluster that has PlacementPolicies, and does not let Berth read them.
type PoliciesForbidden struct{}

// Reason implements Refusal.
func (PoliciesForbidden) Reason() Reason { return ReasonPoliciesUnread }

// Words implements Refusal.
func (PoliciesForbidden) Words() Words {
	return factAndFix("Berth is forbidden to read PlacementPolicies, so it is unknown what the group must survive",
		grant("placementpolicies."+berth.GroupVersion.Group))
}

// SizeUnread is a new member whose operator's resource or PodGroup may be newer than what Berth has seen.
type SizeUnread struct {
	// Resource has the form plural.group.
	Resource string
	// Forbidden is true if Berth lacks the right to it. Otherwise a request has failed, or the watch is behind.
	Forbidden bool
}

// Reason implements Refusal.
func (SizeUnread) Reason() Reason { return ReasonSizeUnread }

// Words implements Refusal.
func (r SizeUnread) Words() Words {
	if r.Forbidden {
		return orAnnotate("Berth is forbidden to read "+r.Resource+", so the size of the group is unknown", grant(r.Resource))
	}
	return orAnnotate("waiting to see the latest "+r.Resource+", without which the size of the group is unknown",
		"look in the scheduler's log for why they cannot be read")
}

// SizeUnreadable is a new member whose size may be in an object from which Berth can take none.
type SizeUnreadable struct {
	// Resource has the form plural.group, and Name is that of an object in the pod's namespace.
	Resource string
	Name     string
	Problem  string
}

// Reason implements Refusal.
func (SizeUnreadable) Reason() Reason { return ReasonSizeUnread }

// Words implements Refusal.
func (r SizeUnreadable) Words() Words {
	return orAnnotate("the size of the group is unknown, because "+r.Resource+" "+r.Name+" cannot be read ("+r.Problem+")",
		"correct that object")
}

// WatchBehind is a new member whose siblings may have claims, nodes or a StatefulSet that Berth has not seen.
type WatchBehind struct {
	// Resource is a plural, such as "pods".
	Resource  string
	Namespace string
}

// Reason implements Refusal.
func (WatchBehind) Reason() Reason { return ReasonWatchBehind }

// Words implements Refusal.
func (r WatchBehind) Words() Words {
	objects := r.Resource
	if r.Namespace != "" {
		objects += " of namespace " + r.Namespace
	}
	return factAndFix("waiting to see the latest "+objects,
		"the pod is placed once they can be read, and if that takes long, the scheduler's log says why")
}

// TermsChanged is a member whose node was chosen before a change of its policy or its declared size.
type TermsChanged struct{}

// Reason implements Refusal.
func (TermsChanged) Reason() Reason { return ReasonTermsChanged }

// Words implements Refusal.
func (TermsChanged) Words() Words {
	return fact("its policy or the size of its group changed after its node was chosen, so it is scheduled again")
}

func grant(resource string) string {
	return "let the scheduler's ServiceAccount list and watch " + resource + " in all namespaces"
}

// orAnnotate words a refusal that a size on the pod ends too.
func orAnnotate(fact, fix string) Words {
	annotate := "give the size in the pods' annotation " + berth.AnnotationMembers
	return Words{Message: fact + "; " + fix + ", or " + annotate, Fact: fact, Fixes: []string{fix, annotate}}
}
