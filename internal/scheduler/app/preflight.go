package app

import (
	"context"
	"fmt"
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
	retryInterval = 3 * time.Second
	checkInterval = 30 * time.Second
	// An API server that has just started, or a role that is being replaced, refuses for a moment.
	refusalsToExit = 5
)

// gatedInformers holds back the informers. Until they have synced, upstream's server is alive but not ready, and does
// not take the lease.
type gatedInformers struct {
	informers.SharedInformerFactory
	gate func()
}

func (g gatedInformers) Start(stop <-chan struct{}) {
	g.gate()
	g.SharedInformerFactory.Start(stop)
}

// needs lists the permissions without which the scheduler would look healthy and place nothing, or place on stale
// facts. One that is needed to list a resource keeps it unready by itself, and the informer's log names it.
func needs(election componentbaseconfig.LeaderElectionConfiguration) []authorizationv1.ResourceAttributes {
	var all []authorizationv1.ResourceAttributes
	add := func(verb string, resources ...string) {
		for _, resource := range resources {
			name, subresource, _ := strings.Cut(resource, "/")
			parsed := schema.ParseGroupResource(name)
			all = append(all, authorizationv1.ResourceAttributes{
				Verb: verb, Group: parsed.Group, Resource: parsed.Resource, Subresource: subresource,
			})
		}
	}
	add("watch", "pods", "nodes", "persistentvolumeclaims", "persistentvolumes", "statefulsets.apps",
		"storageclasses.storage.k8s.io", "csidrivers.storage.k8s.io", "csistoragecapacities.storage.k8s.io")
	add("create", "pods/binding", "events.events.k8s.io")
	add("patch", "pods/status")
	add("get", "persistentvolumeclaims")
	add("delete", "pods")
	add("update", "persistentvolumeclaims", "persistentvolumes")
	if election.LeaderElect {
		for verb, name := range map[string]string{"create": "", "get": election.ResourceName, "update": election.ResourceName} {
			all = append(all, authorizationv1.ResourceAttributes{
				Verb: verb, Group: "coordination.k8s.io", Resource: "leases", Namespace: election.ResourceNamespace, Name: name,
			})
		}
	}
	return all
}

type preflight struct {
	client kubernetes.Interface
	needs  []authorizationv1.ResourceAttributes
}

// missing returns the permissions that the API server denies.
func (p *preflight) missing(ctx context.Context) ([]string, error) {
	var missing []string
	for _, need := range p.needs {
		review, err := p.client.AuthorizationV1().SelfSubjectAccessReviews().Create(ctx,
			&authorizationv1.SelfSubjectAccessReview{Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: &need}},
			metav1.CreateOptions{})
		if err != nil {
			return nil, err
		}
		if !review.Status.Allowed {
			missing = append(missing, describe(need))
		}
	}
	return missing, nil
}

func describe(need authorizationv1.ResourceAttributes) string {
	text := need.Verb + " " + schema.GroupResource{Group: need.Group, Resource: need.Resource}.String()
	if need.Subresource != "" {
		text += "/" + need.Subresource
	}
	if need.Namespace != "" {
		text += strings.TrimSuffix(" "+need.Name, " ") + fmt.Sprint(" in namespace ", need.Namespace)
	}
	return text
}

// await returns once no permission is missing, or ctx has ended.
func (p *preflight) await(ctx context.Context) {
	logger := klog.FromContext(ctx)
	_ = wait.PollUntilContextCancel(ctx, retryInterval, true, func(ctx context.Context) (bool, error) {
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
	})
}

// keep calls exit if a permission is taken away. Upstream's readiness cannot be withdrawn, but the next process stays
// unready.
func (p *preflight) keep(ctx context.Context, exit func()) {
	for refusals, pause := 0, checkInterval; ; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
		missing, _ := p.missing(ctx) // An API server that does not answer has taken nothing away.
		if len(missing) == 0 {
			refusals, pause = 0, checkInterval
			continue
		}
		klog.FromContext(ctx).Error(nil, "Permissions have been taken away; exiting unless they come back", "missing", missing)
		if refusals, pause = refusals+1, retryInterval; refusals == refusalsToExit {
			exit()
			return
		}
	}
}
