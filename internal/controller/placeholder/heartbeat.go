package placeholder

import (
	"context"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"berth.dev/berth/internal/controller"
	"berth.dev/berth/internal/model/room"
)

// beatLasts is how long after its last beat the scheduler still waits for a controller.
const beatLasts = 15 * time.Second

// +kubebuilder:rbac:groups=coordination.k8s.io,resources=leases,resourceNames=berth-placeholders,verbs=patch,namespace=berth-system

// Heartbeat tells the scheduler that its announcements will get placeholders, and are worth waiting for.
type Heartbeat struct {
	controller.Dependencies
	controller.Home
}

var _ controller.Controller = (*Heartbeat)(nil)

// SetupWithManager makes the leader beat, unless no pod is left for a placeholder to hold back.
func (h *Heartbeat) SetupWithManager(_ context.Context, mgr manager.Manager) error {
	if h.Groups.Settings.Serves(v1.DefaultSchedulerName) {
		return nil
	}
	lease := metav1.ObjectMeta{Namespace: h.Namespace, Name: room.ControllerLease, OwnerReferences: h.Owners}
	return mgr.Add(h.Beating(lease, beatLasts, "New members will get no placeholders"))
}
