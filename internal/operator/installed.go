package operator

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// installPoll is how often the API server is asked for a kind that it does not serve yet.
const installPoll = 5 * time.Second

// OnceInstalled has the leader call start when the CRD of one of Berth's kinds is installed, which may be never.
func OnceInstalled(mgr manager.Manager, kind string, start func(context.Context) error) error {
	return mgr.Add(manager.RunnableFunc(func(ctx context.Context) error {
		logger := klog.FromContext(ctx).WithValues("kind", kind)
		hasSaidSo := false
		err := wait.PollUntilContextCancel(ctx, installPoll, true, func(context.Context) (bool, error) {
			_, err := mgr.GetRESTMapper().RESTMapping(berth.GroupVersion.WithKind(kind).GroupKind(), berth.GroupVersion.Version)
			if err != nil && !hasSaidSo {
				logger.Info("Waiting for a kind's CRD to be installed", "err", err)
				hasSaidSo = true
			}
			return err == nil, nil
		})
		if err != nil {
			return nil //nolint:nilerr // The process was asked to stop.
		}
		return start(ctx)
	}))
}
