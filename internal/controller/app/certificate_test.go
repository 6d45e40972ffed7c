package app

import (
	"context"
	"errors"
	"os"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// patcher calls a function in place of each patch.
type patcher struct {
	client.Writer
	patch func(client.Object) error
}

func (p patcher) Patch(_ context.Context, object client.Object, _ client.Patch, _ ...client.PatchOption) error {
	return p.patch(object)
}

func TestAReplicaRemindsItsKubeletUntilTheCertificateIsMounted(t *testing.T) {
	ownName, err := os.Hostname()
	if err != nil {
		t.Fatal(err)
	}
	for name, test := range map[string]struct {
		mountedAfter  int
		refusal       error
		wantReminders int
	}{
		"not at all if it is there": {mountedAfter: 0, wantReminders: 0},
		"until it comes":            {mountedAfter: 2, wantReminders: 2},
		"not for ever":              {mountedAfter: 100, wantReminders: 5},
		"not again once refused":    {mountedAfter: 100, refusal: apierrors.NewForbidden(schema.GroupResource{}, "", nil), wantReminders: 1},
		"again after a time-out":    {mountedAfter: 3, refusal: errors.New("timeout"), wantReminders: 3},
	} {
		t.Run(name, func(t *testing.T) {
			o, reminders := &options{namespace: "berth-system", certDir: t.TempDir()}, 0
			mountIfDue := func() {
				if reminders == test.mountedAfter {
					if err := os.WriteFile(o.certificatePath(), []byte("certificate"), 0o600); err != nil {
						t.Fatal(err)
					}
				}
			}
			mountIfDue()
			kubelet := patcher{patch: func(pod client.Object) error {
				if pod.GetNamespace() != o.namespace || pod.GetName() != ownName {
					t.Errorf("it changed %s, want its own pod", client.ObjectKeyFromObject(pod))
				}
				reminders++
				mountIfDue()
				return test.refusal
			}}

			if err := o.hastenMount(kubelet, wait.Backoff{Steps: 5})(t.Context()); err != nil {
				t.Errorf("it would end the controller with %v", err)
			}
			if reminders != test.wantReminders {
				t.Errorf("it changed its pod %d times, want %d", reminders, test.wantReminders)
			}
		})
	}
}
