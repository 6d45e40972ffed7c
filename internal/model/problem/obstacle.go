package problem

import (
	"fmt"

	"berth.dev/berth/internal/model/survival"
)

// Obstacle words one refusal, with its numbers, for a reader who is looking at the domain within.
func (l *Problem) Obstacle(refusal survival.Refusal, within string) string {
	switch {
	case refusal.Missing != "":
		return fmt.Sprintf("without the label %s, which %s says to survive", refusal.Missing, l.policyName())
	case refusal.Full == nil:
		return "needed as the only safe place for a member still to come"
	}
	held := "already holds " + l.share(refusal.Group, refusal.Occupants) + ", " + l.consequence(refusal)
	if name := l.Survival.Tree.Describe(refusal.Full); name != within {
		return name + " " + held
	}
	return held
}
