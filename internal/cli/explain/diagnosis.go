package explain

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/storage/volume"

	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/model/storage"
	"berth.dev/berth/internal/simulate"
	"berth.dev/berth/internal/text"
)

// Diagnosis is why a pod has no node, and what would give it one.
type Diagnosis struct {
	Why     string   `json:"why,omitempty"`
	Domains []Domain `json:"domains,omitempty"`
	// Fix lists alternatives, the smallest first.
	Fix []string `json:"fix,omitempty"`
}

// Diagnose explains a simulation's latest attempt. For one that found a node, it gives only the domains.
func Diagnose(ctx context.Context, sim *simulate.Simulation, a *simulate.Attempt) (d Diagnosis, err error) {
	var nearest *place
	if a.Candidate() != nil && (a.Refusal == "" || a.Decision.CannotStart) {
		if d.Domains, nearest, err = survey(ctx, sim, a); err != nil {
			return d, err
		}
	}
	pin := pinOf(sim, a.Pod)
	switch {
	case len(a.Pod.Spec.SchedulingGates) > 0:
		var gates []string
		for _, gate := range a.Pod.Spec.SchedulingGates {
			gates = append(gates, gate.Name)
		}
		d.Why = "no scheduler looks at it while it has the scheduling gate " + text.List(gates, "and")
		d.Fix = []string{"have whoever set the gate remove it from spec.schedulingGates"}
	case a.Node != "":
	case a.Decision.CannotStart:
		d.cannotStart(a.Refusal, nearest)
	case a.Refusal != "":
		why, fix := splitRemedy(cmp.Or(unusableClaim(sim, a.Pod), a.Refusal))
		d.Why, d.Fix = why, alternatives(fix)
	case pin.Pinned() && a.Problem != nil && len(a.Hints) > 0:
		why, fix := splitRemedy(a.Hints[0])
		if nearest != nil && nearest.distance() == 0 {
			nearest = nil // With no amount to give, the scheduler's own remedy says it better.
		}
		d.Why, d.Fix = why, alternatives(nearest.fix(), fix)
	case pin.Pinned():
		d.Why, d.Fix = "no node that reaches the volume of claim "+pin.Claim.Name+" can take it", alternatives(nearest.fix())
	case a.Problem != nil:
		remedy := a.Problem.Remedy(a.Decision.Ranking)
		if nearest != nil {
			remedy = strings.TrimSuffix(remedy, ", or make room on one") // The first fix says on which.
		}
		d.Why, d.Fix = "no node can take it", alternatives(nearest.fix(), remedy)
		if ranking := a.Decision.Ranking; ranking.Nodes().Where(ranking.Allows).Len() < ranking.Nodes().Len() {
			d.Why = "no node that keeps its group within its caps can take it"
		}
	default:
		d.Why, d.Fix = "no node can take it", alternatives(nearest.fix(), "add a node that it can use")
	}
	return d, nil
}

// splitRemedy takes apart one of Berth's messages, which have the form "fact; remedy".
func splitRemedy(message string) (fact, remedy string) {
	fact, remedy, _ = strings.Cut(message, "; ")
	return fact, remedy
}

func alternatives(fixes ...string) []string {
	return slices.DeleteFunc(fixes, func(fix string) bool { return fix == "" })
}

// cannotStart takes apart the look-ahead's refusal: the count, one member's obstacle and remedy, and the way around.
func (d *Diagnosis) cannotStart(refusal string, nearest *place) {
	sentences := strings.Split(refusal, ". ")
	d.Why = sentences[0]
	if nearest != nil {
		d.Fix = []string{"for one more member, " + nearest.fix()}
	}
	for _, sentence := range sentences[1:] {
		switch colon := strings.LastIndex(sentence, ": add "); {
		case strings.HasPrefix(sentence, "To start"):
			d.Fix = append(d.Fix, "to"+sentence[len("To"):])
		case colon < 0:
			d.Why += ". " + sentence
		default:
			if d.Fix = append(d.Fix, sentence[colon+len(": "):]); nearest == nil {
				obstacle, _ := splitRemedy(sentence[:colon])
				d.Why += ". " + obstacle
			}
		}
	}
}

// unusableClaim names the claim for which VolumeBinding refuses a pod, as its own message does not, or returns "".
func unusableClaim(sim *simulate.Simulation, pod *v1.Pod) string {
	for i := range pod.Spec.Volumes {
		name := group.ClaimName(pod, &pod.Spec.Volumes[i])
		if name == "" {
			continue
		}
		claim := sim.Cluster.Index.Claim(pod.Namespace, name)
		if claim == nil {
			return fmt.Sprintf("claim %s does not exist; create it, or delete the pod so that its controller makes both again", name)
		}
		className := volume.GetPersistentVolumeClaimClass(claim)
		switch class := sim.Cluster.Class(className); {
		case claim.DeletionTimestamp != nil:
			return fmt.Sprintf("claim %s is being deleted; delete the pod too, so that its controller makes both again", name)
		case claim.Spec.VolumeName != "":
		case className == "":
			return fmt.Sprintf("claim %s has no storage class, and no default one applies; set storageClassName, or mark a class "+
				"as the default", name)
		case class == nil:
			return fmt.Sprintf("claim %s names the storage class %s, which does not exist; create it, or name another", name, className)
		case !storage.Delayed(class) && class.Provisioner == volume.NotSupportedProvisioner:
			return fmt.Sprintf("claim %s matches no free volume, and class %s creates none; add a PersistentVolume", name, className)
		case !storage.Delayed(class):
			return fmt.Sprintf("claim %s has no volume yet, and class %s creates it before the pod is scheduled; see kubectl "+
				"describe pvc %[1]s", name, className)
		}
	}
	return ""
}
