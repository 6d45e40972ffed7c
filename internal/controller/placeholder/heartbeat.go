package placeholder

import (
	"context"
	"encoding/json"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"berth.dev/berth/internal/controller"
	"berth.dev/berth/internal/model/room"
)

const (
	beatInterval = 5 * time.Second
	// beatSeconds is how long after its last beat the scheduler still waits for a controller.
	beatSeconds = 15
)

// +kubebuilder:rbac:groups=coordination.k8s.io,resources=leases,resourceNames=berth-placeholders,verbs=patch,namespace=berth-system

// Heartbeat tells the scheduler that its announcements will get placeholders, and are worth waiting for. The lease of the
// election cannot tell that, since a lone replica may run without one.
type Heartbeat struct {
	controller.Dependencies
	Options
}

var _ controller.Controller = (*Heartbeat)(nil)

// SetupWithManager makes the leader beat, unless no pod is left for a placeholder to hold back.
func (h *Heartbeat) SetupWithManager(_ context.Context, mgr manager.Manager) error {
	if h.Groups.Settings.Serves(v1.DefaultSchedulerName) {
		return nil
	}
	return mgr.Add(manager.RunnableFunc(func(ctx context.Context) error {
		wait.UntilWithContext(ctx, h.beat, beatInterval)
		return nil
	}))
}

func (h *Heartbeat) beat(ctx context.Context) {
	err := h.renew(ctx)
	if err != nil && ctx.Err() == nil {
		klog.FromContext(ctx).Error(err, "New members will get no placeholders", "lease", klog.KRef(h.Namespace, room.ControllerLease))
	}
}

func (h *Heartbeat) renew(ctx context.Context) error {
	lease := &coordinationv1.Lease{
		ObjectMeta: metav1.ObjectMeta{Namespace: h.Namespace, Name: room.ControllerLease, OwnerReferences: h.Owners},
		Spec: coordinationv1.LeaseSpec{
			LeaseDurationSeconds: new(int32(beatSeconds)),
			RenewTime:            new(metav1.NewMicroTime(h.Clock.Now())),
		},
	}
	patch, err := json.Marshal(map[string]any{"spec": lease.Spec})
	if err != nil {
		return err
	}
	err = h.Client.Patch(ctx, lease.DeepCopy(), client.RawPatch(types.MergePatchType, patch))
	if apierrors.IsNotFound(err) {
		return h.Client.Create(ctx, lease)
	}
	return err
}
