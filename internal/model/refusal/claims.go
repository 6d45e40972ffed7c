package refusal

import (
	"fmt"
)

// VolumeUnseen is a sibling whose claim is bound to a volume that Berth has not seen, so that its domain is not known.
type VolumeUnseen struct {
	Claim  string
	Member string
}

// Reason implements Refusal.
func (VolumeUnseen) Reason() Reason { return ReasonVolumeUnseen }

// Words implements Refusal.
func (r VolumeUnseen) Words() Words {
	return fact(fmt.Sprintf("the volume of claim %s is not visible yet, so the place of member %s is unknown", r.Claim, r.Member))
}

// ClaimUnseen is a claim that appeared during the pod's cycle, too late for the storage rule to count it.
type ClaimUnseen struct{}

// Reason implements Refusal.
func (ClaimUnseen) Reason() Reason { return ReasonClaimUnseen }

// Words implements Refusal.
func (ClaimUnseen) Words() Words {
	return fact("a claim of the pod has only just been created")
}

// SharedClaimPending is a claim that all members mount, and whose volume is being made. Where they may go depends on it.
type SharedClaimPending struct {
	Claim string
}

// Reason implements Refusal.
func (SharedClaimPending) Reason() Reason { return ReasonSharedClaimPending }

// Words implements Refusal.
func (r SharedClaimPending) Words() Words {
	return factAndFix(
		"claim "+r.Claim+", which the members share, is being provisioned",
		"if that lasts, see its events")
}

// ClaimFault is what is wrong with a claim.
type ClaimFault int

// The faults.
const (
	ClaimMissing ClaimFault = iota
	ClaimTerminating
	// ClaimWithoutClass means that it names no class, and no default one applies.
	ClaimWithoutClass
	ClassMissing
	// NoFreeVolume means that its class binds at once and provisions nothing, and no volume matches.
	NoFreeVolume
	// NotYetProvisioned means that its class binds at once, and the driver has not made the volume.
	NotYetProvisioned
	// SelectedNodeGone means that it has no volume, and is annotated to get one on a node that no longer exists.
	SelectedNodeGone
)

// ClaimUnusable is a claim for which upstream's VolumeBinding refuses a pod. Its own message does not name the claim.
type ClaimUnusable struct {
	Fault ClaimFault
	Claim string
	Class string
	// Node is set for SelectedNodeGone.
	Node string
}

// Reason implements Refusal.
func (ClaimUnusable) Reason() Reason { return ReasonClaimUnusable }

// Words implements Refusal.
func (r ClaimUnusable) Words() Words {
	claim := "claim " + r.Claim
	switch r.Fault {
	case ClaimMissing:
		return fact(claim + " does not exist")
	case ClaimTerminating:
		return fact(claim + " is being deleted, and goes once no pod has it")
	case ClaimWithoutClass:
		return fact(claim + " has no storage class, and no default one applies")
	case ClassMissing:
		return fact(claim + " names the storage class " + r.Class + ", which does not exist")
	case NoFreeVolume:
		return fact(claim + " matches no free volume, and class " + r.Class + " creates none")
	case SelectedNodeGone:
		return fact(claim + " has no volume yet, and was to get one on node " + r.Node + ", which no longer exists")
	default:
		return fact(claim + " has no volume yet, and class " + r.Class + " creates it before the pod is scheduled")
	}
}

// Step returns what mends the claim. A claim that is being deleted needs its pods deleted instead.
func (r ClaimUnusable) Step() Step {
	claims := []string{r.Claim}
	switch r.Fault {
	case ClaimMissing:
		return Step{Action: CreateClaim, Claims: claims}
	case ClaimWithoutClass:
		return Step{Action: SetClass, Claims: claims}
	case ClassMissing:
		return Step{Action: CreateClass, Class: r.Class}
	case NoFreeVolume:
		return Step{Action: AddVolume, Claims: claims, Class: r.Class}
	case SelectedNodeGone:
		return Step{Action: Unselect, Claims: claims}
	default:
		return Step{Action: Provision, Claims: claims, Class: r.Class}
	}
}
