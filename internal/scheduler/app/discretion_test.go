package app

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework"
)

func TestOnlyAnErrorThatMayNameAnotherNamespaceIsHidden(t *testing.T) {
	for cause, want := range map[string]string{
		`running "NodeVolumeLimits" filter plugin: PVC rival/p-tmp was not created for pod rival/p`: "NodeVolumeLimits could not count",
		`running "InterPodAffinity" filter plugin: a bad selector`:                                  "a bad selector",
	} {
		var got string
		handle := discreetly(func(
			_ context.Context, _ framework.Framework, _ *framework.QueuedPodInfo, status *fwk.Status, _ *fwk.NominatingInfo, _ time.Time,
		) {
			got = status.Message()
		})
		info := &framework.QueuedPodInfo{PodInfo: &framework.PodInfo{Pod: &v1.Pod{}}}
		handle(klog.NewContext(t.Context(), klog.Logger{}), nil, info, fwk.AsStatus(errors.New(cause)), nil, time.Time{})
		if !strings.Contains(got, want) || strings.Contains(got, "rival") {
			t.Errorf("the event says %q, want %q and no foreign name", got, want)
		}
	}
}
