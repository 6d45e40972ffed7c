package state

import (
	v1 "k8s.io/api/core/v1"
	"k8s.io/klog/v2"

	"berth.dev/berth/internal/model/refusal"
	"berth.dev/berth/internal/scheduler/events"
)

// warnOfUnmetGrowth tells the owners of the claims whose expansion no pool can give. A standby leaves that to the leader.
func (s *State) warnOfUnmetGrowth(leading <-chan struct{}) {
	if leading != nil {
		select {
		case <-leading:
		default:
			return
		}
	}
	for _, growth := range s.Ledger.TakeUnmetGrowth() {
		claim := s.Objects.Claim(growth.Claim.Namespace, growth.Claim.Name)
		if claim == nil {
			continue
		}
		message := refusal.UnmetGrowth(growth.Class, growth.Bytes, growth.Free).Message
		s.logger.V(2).Info("Keeping no space for the growth of a claim", "claim", klog.KObj(claim), "message", message)
		s.handle.EventRecorder().Eventf(claim, nil, v1.EventTypeWarning, string(events.GrowthDoesNotFit), "Scheduling", "%s", message)
	}
}
