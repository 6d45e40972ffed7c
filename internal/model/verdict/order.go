package verdict

import (
	"cmp"
	"slices"
)

// WorstFirst orders by the effect of the loss, the verdict, and then the narrowest level that fails.
func WorstFirst(a, b *Group) int {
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
