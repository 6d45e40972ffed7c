package app

import (
	"context"
	"slices"
	"strings"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	componentbaseconfig "k8s.io/component-base/config"
	"k8s.io/klog/v2"
)

const (
	// Permissions are checked every checkInterval while all are granted, and every retryInterval while one is not.
	checkInterval = 30 * time.Second
	retryInterval = 3 * time.Second
	// refusalsToExit is how many checks in a row must fail. An API server that has just started, or a role that is being
	// replaced, refuses for a moment.
	refusalsToExit = 5
)

// gatedInformers holds back the informers. Until they have synced, upstream's server is alive but not ready, and does
// not take the lease, unless delayCacheUntilActive has it take the lease first.
type gatedInformers struct {
	informers.SharedInformerFactory
	// gate returns when the informers may start.
	gate func()
}

// Start is the method by which upstream's server starts its informers.
func (g gatedInformers) Start(stop <-chan struct{}) {
	g.gate()
	g.SharedInformerFactory.Start(stop)
}

// needs lists the permissions without which the scheduler would look healthy and place nothing, or place on stale
// facts. One that is needed to list a resource keeps it unready by itself, and the informer's log names it.
func needs(election componentbaseconfig.LeaderElectionConfiguration) []authorizationv1.ResourceAttributes {
	all := slices.Concat(
		clusterWide("watch", "pods", "nodes", "persistentvolumeclaims", "persistentvolumes", "statefulsets.apps"),
		clusterWide("watch", "storageclasses.storage.k8s.io", "csidrivers.storage.k8s.io", "csistoragecapacities.storage.k8s.io"),
		clusterWide("create", "pods/binding", "events.events.k8s.io"),
		clusterWide("patch", "pods/status"),
		clusterWide("get", "persistentvolumeclaims"),
		clusterWide("delete", "pods"),
		clusterWide("update", "persistentvolumeclaims", "persistentvolumes"),
	)
	if !election.LeaderElect {
		return all
	}
	onLease := func(verb, name string) authorizationv1.ResourceAttributes {
		return authorizationv1.ResourceAttributes{
			Verb:      verb,
			Group:     "coordination.k8s.io",
			Resource:  "leases",
			Namespace: election.ResourceNamespace,
			Name:      name,
		}
	}
	// A creation is authorised before the object has a name.
	return append(all, onLease("create", ""), onLease("get", election.ResourceName), onLease("update", election.ResourceName))
}

// clusterWide returns a permission in all namespaces for each resource, which is written resource[.group][/subresource].
func clusterWide(verb string, resources ...string) []authorizationv1.ResourceAttributes {
	permissions := make([]authorizationv1.ResourceAttributes, len(resources))
	for i, resource := range resources {
		name, subresource, _ := strings.Cut(resource, "/")
		parsed := schema.ParseGroupResource(name)
		permissions[i] = authorizationv1.ResourceAttributes{
			Verb:        verb,
			Group:       parsed.Group,
			Resource:    parsed.Resource,
			Subresource: subresource,
		}
	}
	return permissions
}

// preflight asks the API server whether the scheduler has the permissions that it needs.
type preflight struct {
	client kubernetes.Interface
	needs  []authorizationv1.ResourceAttributes
}

// missing returns the permissions that the API server denies.
func (p *preflight) missing(ctx context.Context) ([]string, error) {
	var missing []string
	for _, need := range p.needs {
		request := &authorizationv1.SelfSubjectAccessReview{
			Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: &need},
		}
		review, err := p.client.AuthorizationV1().SelfSubjectAccessReviews().Create(ctx, request, metav1.CreateOptions{})
		if err != nil {
			return nil, err
		}
		if !review.Status.Allowed {
			missing = append(missing, describe(need))
		}
	}
	return missing, nil
}

// describe words a permission for the log, as in "update leases.coordination.k8s.io berth in namespace berth-system".
func describe(need authorizationv1.ResourceAttributes) string {
	text := need.Verb + " " + schema.GroupResource{Group: need.Group, Resource: need.Resource}.String()
	if need.Subresource != "" {
		text += "/" + need.Subresource
	}
	if need.Name != "" {
		text += " " + need.Name
	}
	if need.Namespace != "" {
		text += " in namespace " + need.Namespace
	}
	return text
}

// await returns once no permission is missing, or ctx has ended.
func (p *preflight) await(ctx context.Context) {
	logger := klog.FromContext(ctx)
	mayStart := func(ctx context.Context) (bool, error) {
		missing, err := p.missing(ctx)
		switch {
		case apierrors.IsForbidden(err):
			logger.Info("Going on without checking permissions, since selfsubjectaccessreviews may not be created")
			return true, nil
		case err != nil:
			logger.Error(err, "Not ready: cannot check permissions")
		case len(missing) > 0:
			logger.Error(nil, "Not ready: permissions are missing; grant them to Berth's ServiceAccount", "missing", missing)
		}
		return err == nil && len(missing) == 0, nil
	}
	_ = wait.PollUntilContextCancel(ctx, retryInterval, true, mayStart) // It fails only when ctx ends.
}

// monitor calls exit if a permission is taken away. Upstream's readiness cannot be withdrawn, but the next process stays
// unready. It returns then, or when ctx ends.
func (p *preflight) monitor(ctx context.Context, exit func()) {
	refusals := 0
	for refusals < refusalsToExit {
		pause := checkInterval
		if refusals > 0 {
			pause = retryInterval
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}

		missing, _ := p.missing(ctx) // An API server that does not answer has taken nothing away.
		if len(missing) == 0 {
			refusals = 0
			continue
		}
		klog.FromContext(ctx).Error(nil, "Permissions have been taken away; exiting unless they come back", "missing", missing)
		refusals++
	}
	exit()
}
