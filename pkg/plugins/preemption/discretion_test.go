package preemption

import (
	"errors"
	"strings"
	"testing"

	v1 "k8s.io/api/core/v1"
	fwk "k8s.io/kube-scheduler/framework"
)

func TestAFailedPreemptionDoesNotNameItsVictim(t *testing.T) {
	refused := fwk.AsStatus(errors.New(`pods "payroll-0" is forbidden`))
	got := withoutCause(t.Context(), &v1.Pod{}, refused)
	if got.Code() != fwk.Error || strings.Contains(got.Message(), "payroll") {
		t.Errorf("got %v, want an error that names no pod", got)
	}
}

func TestOtherOutcomesOfPreemptionPassUnchanged(t *testing.T) {
	for _, status := range []*fwk.Status{nil, fwk.NewStatus(fwk.Unschedulable, "no victims")} {
		got := withoutCause(t.Context(), &v1.Pod{}, status)
		if got != status {
			t.Errorf("got %v, want %v", got, status)
		}
	}
}
