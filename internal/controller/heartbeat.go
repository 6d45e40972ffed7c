package controller

import (
	"context"
	"encoding/json"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
)

const beatInterval = 5 * time.Second

// Beating has the leader renew a lease, which tells the scheduler that one of the controllers runs. The lease of the
// election cannot tell that, since a lone replica may run without one. lasts is how long the scheduler believes one beat, and
// loss is logged if a beat fails.
func (d Dependencies) Beating(lease metav1.ObjectMeta, lasts time.Duration, loss string) manager.Runnable {
	beat := func(ctx context.Context) {
		err := d.renew(ctx, lease, lasts)
		if err != nil && ctx.Err() == nil {
			klog.FromContext(ctx).Error(err, loss, "lease", klog.KObj(&lease))
		}
	}
	return manager.RunnableFunc(func(ctx context.Context) error {
		wait.UntilWithContext(ctx, beat, beatInterval)
		return nil
	})
}

func (d Dependencies) renew(ctx context.Context, meta metav1.ObjectMeta, lasts time.Duration) error {
	lease := &coordinationv1.Lease{
		ObjectMeta: *meta.DeepCopy(),
		Spec: coordinationv1.LeaseSpec{
			LeaseDurationSeconds: new(int32(lasts.Seconds())),
			RenewTime:            new(metav1.NewMicroTime(d.Clock.Now())),
		},
	}
	patch, err := json.Marshal(map[string]any{"metadata": metav1.ObjectMeta{Annotations: meta.Annotations}, "spec": lease.Spec})
	if err != nil {
		return err
	}
	err = d.Client.Patch(ctx, lease.DeepCopy(), client.RawPatch(types.MergePatchType, patch))
	if apierrors.IsNotFound(err) {
		return d.Client.Create(ctx, lease)
	}
	return err
}
