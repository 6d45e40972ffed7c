package state

import (
	"context"
	"fmt"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework"

	"berth.dev/berth/internal/model/storage"
)

// claimPatience outlasts a restart of the API server and the informers' back-off after it.
const claimPatience = 2 * time.Minute

// RecheckPreFlight is the PreBindPreFlight of a plugin that calls Recheck. A pod that neither waits nor needs a volume
// is bound at once, and skipping it saves a write of its nominated node.
func (candidate *Candidate) RecheckPreFlight() (*fwk.PreBindPreFlightResult, *fwk.Status) {
	if candidate.Gated || slices.ContainsFunc(candidate.Storage.Claims, func(claim *v1.PersistentVolumeClaim) bool {
		return claim.Spec.VolumeName == ""
	}) || len(candidate.Pod.Spec.ResourceClaims) > 0 {
		return &fwk.PreBindPreFlightResult{}, nil
	}
	return &fwk.PreBindPreFlightResult{}, fwk.NewStatus(fwk.Skip)
}

// Recheck refuses a reserved pod whose plan is withdrawn, or whose node has filled up. The default scheduler cannot see
// reservations, so it may have.
func (c *Cluster) Recheck(pod *v1.Pod) *fwk.Status {
	c.mu.RLock()
	defer c.mu.RUnlock()
	r := c.reservations[pod.UID]
	if r == nil {
		return nil
	}
	if r.withdrawn != "" {
		return fwk.NewStatus(fwk.Unschedulable, r.withdrawn)
	}
	if err := c.stillFits(r.node, &r.requests, r); err != nil {
		return fwk.NewStatus(fwk.Unschedulable, err.Error())
	}
	return nil
}

// stillFits checks requests against the pods that are bound to a node now, and those reserved there before self.
func (c *Cluster) stillFits(nodeName string, requests *Resources, self *reservation) error {
	node := c.Node(nodeName)
	if node == nil {
		return fmt.Errorf("node %s no longer exists", nodeName)
	}
	var used Resources
	bound := map[*reservation]bool{}
	pods, _ := c.Index.Pods.ByIndex(podsByNode, nodeName) // The index exists.
	for _, obj := range pods {
		pod := obj.(*v1.Pod)
		r := c.reservations[pod.UID]
		if bound[r] = true; r == nil || r != self {
			one := RequestsOf(pod)
			used.include(&one)
		}
	}
	if n := c.nodes[nodeName]; n != nil {
		for _, r := range n.reservations {
			if r == self {
				break // Each of the later ones counts this one, and gives way if both do not fit.
			}
			if !bound[r] {
				used.include(&r.requests)
			}
		}
	}
	if short := lacking(requests, &used, framework.NewResource(node.Status.Allocatable)); short != "" {
		return fmt.Errorf("node %s no longer has the %s that was reserved: another scheduler has used it", nodeName, short)
	}
	return nil
}

// AwaitClaims waits until the informer has seen what a failed binding wrote to a pod's claims. Without that, a sibling
// could take the domain, or a stranger the disk, between Unreserve and the event.
func (c *Cluster) AwaitClaims(ctx context.Context, candidate *Candidate) {
	// The binding may have failed because ctx was cancelled.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), claimPatience)
	defer cancel()
	for _, claim := range candidate.Storage.Claims {
		if !storage.Unplaced(claim) {
			continue
		}
		if err := c.awaitClaim(ctx, claim.Namespace, claim.Name); err != nil {
			klog.FromContext(ctx).Error(err, "Could not confirm a claim after a failed binding", "claim", klog.KObj(claim))
		}
	}
}

func (c *Cluster) awaitClaim(ctx context.Context, namespace, name string) error {
	var version string
	err := wait.PollUntilContextCancel(ctx, time.Second, true, func(ctx context.Context) (bool, error) {
		live, err := c.handle.ClientSet().CoreV1().PersistentVolumeClaims(namespace).Get(ctx, name, metav1.GetOptions{})
		if err == nil {
			version = live.ResourceVersion
		}
		if apierrors.IsForbidden(err) {
			return false, err
		}
		return err == nil || apierrors.IsNotFound(err), nil
	})
	if err != nil || version == "" {
		return err
	}
	return wait.PollUntilContextCancel(ctx, 10*time.Millisecond, true, func(context.Context) (bool, error) {
		seen := c.Index.Claim(namespace, name)
		if seen == nil {
			return true, nil
		}
		order, err := resourceversion.CompareResourceVersion(seen.ResourceVersion, version)
		return order >= 0, err
	})
}
