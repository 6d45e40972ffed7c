package refusal

import "fmt"

// OrdinalUnwanted is a pod without data whose ordinal its StatefulSet does not ask for. Either the pod is about to be
// deleted, or Berth has yet to see the change that made it, and would place it among the wrong members.
type OrdinalUnwanted struct {
	Pod string
}

// Reason implements Refusal.
func (OrdinalUnwanted) Reason() Reason { return ReasonSetUnseen }

// Words implements Refusal.
func (r OrdinalUnwanted) Words() Words {
	return fact("the StatefulSet of pod " + r.Pod + " does not ask for that ordinal, as far as Berth has seen; " +
		"the pod is placed once it does")
}

// SiteUnknown is a sibling whose node is gone, and of which nothing says what domain it was in.
type SiteUnknown struct {
	Member string
	Node   string
	Claim  string
	// Level is the word for the kind of domain, such as "zone".
	Level string
}

// Reason implements Refusal.
func (SiteUnknown) Reason() Reason { return ReasonSiteUnknown }

// Words implements Refusal.
func (r SiteUnknown) Words() Words {
	return factAndFix(
		fmt.Sprintf("member %s has its volume on node %s, which no longer exists, and Berth cannot tell which %s to leave to it",
			r.Member, r.Node, r.Level),
		fmt.Sprintf("bring the node back, or give %s up with kubectl annotate pvc %s berth.dev/retiring=true", r.Member, r.Claim))
}
