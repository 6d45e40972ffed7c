package recognise

import (
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// votes checks the groups that limit their votes, and returns the selectors of the members that can lose one.
func (c *compiler) votes(path *field.Path, r *Recogniser) []labels.Selector {
	takenFrom := make([]labels.Selector, len(r.Groups))
	for i, group := range r.Groups {
		if group.Votes == nil {
			continue
		}
		votesPath := path.Index(i).Child("votes")
		if group.Votes.Most < 0 {
			c.report(field.Invalid(votesPath.Child("most"), group.Votes.Most, "must not be negative"))
		}
		if group.Votes.Most == 0 && !group.Votes.Odd {
			c.report(field.Required(votesPath, "give most, odd or both"))
		}
		takenFrom[i] = c.selector(votesPath.Child("takenFrom"), group.Votes.TakenFrom)
	}
	return takenFrom
}

// SurplusVotes returns how many of a group's voters the operator leaves without a vote.
func (r *Recogniser) SurplusVotes(group, voters int) int {
	limits := r.Groups[group].Votes
	if limits == nil || voters == 0 {
		return 0
	}
	votes := voters
	if limits.Most > 0 {
		votes = min(votes, int(limits.Most))
	}
	if limits.Odd && votes%2 == 0 {
		votes--
	}
	return voters - votes
}

// CanLoseVote reports whether a member with the given labels is one of those from which a group's surplus is taken.
func (r *Recogniser) CanLoseVote(group int, podLabels map[string]string) bool {
	selector := r.votesTakenFrom[group]
	return selector != nil && selector.Matches(labels.Set(podLabels))
}
