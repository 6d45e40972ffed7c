package volumes

import (
	"context"
	"time"

	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/klog/v2"

	"berth.dev/berth/internal/model/storage"
)

// claimPatience outlasts a restart of the API server and the informers' back-off after it.
const claimPatience = 2 * time.Minute

// awaitClaims waits until the informer has seen what a failed binding wrote to a pod's claims. Without that, a sibling
// could take the domain, or a stranger the disk, between Unreserve and the event.
//
// It runs on the pod's own binding goroutine, and holds up no other pod.
func (pl *plugin) awaitClaims(ctx context.Context, claims []*v1.PersistentVolumeClaim) {
	// The binding may have failed because ctx was cancelled.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), claimPatience)
	defer cancel()
	for _, claim := range claims {
		if !storage.Unplaced(claim) {
			continue
		}
		if err := pl.awaitClaim(ctx, claim); err != nil {
			klog.FromContext(ctx).Error(err, "Could not confirm a claim after a failed binding", "claim", klog.KObj(claim))
		}
	}
}

func (pl *plugin) awaitClaim(ctx context.Context, claim *v1.PersistentVolumeClaim) error {
	version, err := pl.storedVersion(ctx, claim)
	if err != nil || version == "" {
		return err
	}
	return wait.PollUntilContextCancel(ctx, 10*time.Millisecond, true, func(context.Context) (bool, error) {
		seen := pl.state.Objects.Claim(claim.Namespace, claim.Name)
		if seen == nil {
			return true, nil
		}
		order, err := resourceversion.CompareResourceVersion(seen.ResourceVersion, version)
		return order >= 0, err
	})
}

// storedVersion asks the API server for a claim's resource version, until it answers. It is empty if the claim is gone.
func (pl *plugin) storedVersion(ctx context.Context, claim *v1.PersistentVolumeClaim) (string, error) {
	var version string
	err := wait.PollUntilContextCancel(ctx, time.Second, true, func(ctx context.Context) (bool, error) {
		stored, err := pl.client.CoreV1().PersistentVolumeClaims(claim.Namespace).Get(ctx, claim.Name, metav1.GetOptions{})
		switch {
		case err == nil:
			version = stored.ResourceVersion
			return true, nil
		case apierrors.IsForbidden(err):
			return false, err
		default:
			return apierrors.IsNotFound(err), nil
		}
	})
	return version, err
}
