package placeholder

import (
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/version"

	"berth.dev/berth/internal/controller/controllertest"
)

func TestPlaceholdersAreTouchedWhenTheDefaultSchedulerMayHaveRestarted(t *testing.T) {
	// lease is that of the default scheduler, by how long ago it was taken and renewed.
	type lease struct {
		holder            string
		acquired, renewed time.Duration
	}
	const seconds = 60
	for name, tc := range map[string]struct {
		minor uint
		lease *lease
		want  int
	}{
		"it runs":                      {minor: 34, lease: &lease{holder: "a", acquired: time.Hour}, want: 2},
		"it has stopped renewing":      {minor: 34, lease: &lease{holder: "a", acquired: time.Hour, renewed: 5 * time.Second}, want: seconds},
		"it has given up its lease":    {minor: 34, lease: &lease{acquired: time.Hour}, want: seconds},
		"another has just taken over":  {minor: 34, lease: &lease{holder: "b"}, want: seconds},
		"it shows no lease":            {minor: 36, want: 12},
		"its lease is long abandoned":  {minor: 36, lease: &lease{holder: "a", acquired: time.Hour, renewed: time.Hour}, want: 12},
		"it remembers":                 {minor: 37},
		"it may be older than the API": {minor: 37, lease: &lease{holder: "b"}, want: seconds},
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, func(w *world) {
				replica, r := w.newReplica()
				replica.Start(r, &Reminder{Dependencies: replica.Dependencies, Server: version.MajorMinor(1, tc.minor)})
				stored := &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Namespace: schedulerLease.Namespace, Name: schedulerLease.Name}}
				w.Create(stored)
				w.Delete(w.pods[0])
				controllertest.Advance(round / 2) // No round then falls on the end of the minute.
				before := len(w.Writes())

				for range seconds {
					if tc.lease != nil {
						w.Edit(stored, func() {
							stored.Spec.HolderIdentity = &tc.lease.holder
							stored.Spec.AcquireTime = new(metav1.NewMicroTime(time.Now().Add(-tc.lease.acquired)))
							stored.Spec.RenewTime = new(metav1.NewMicroTime(time.Now().Add(-tc.lease.renewed)))
						})
					}
					controllertest.Advance(time.Second)
				}

				if got := len(w.Writes()) - before; got != tc.want {
					w.t.Errorf("it was touched %d times in a minute, want %d", got, tc.want)
				}
				w.wantSeats("after the touches", "db-0")
			})
		})
	}
}
