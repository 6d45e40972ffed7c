package policystatus

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	appsv1 "k8s.io/api/apps/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"berth.dev/berth/internal/controller/groups"
	"berth.dev/berth/internal/model/disruption"
	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/model/policy"
	"berth.dev/berth/internal/model/verdict"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

const reasonRefused = "RefusedByServer"

// keepBudgets brings Berth's budgets in a namespace in line. One that cannot be written holds up no other.
func (r *reconciler) keepBudgets(ctx context.Context, namespace string, n groups.Namespace) ([]disruption.Decision, error) {
	var existing policyv1.PodDisruptionBudgetList
	if err := r.client.List(ctx, &existing, client.InNamespace(namespace)); err != nil {
		return nil, err
	}
	// The default policy is the scheduler's, so it asks nothing for another scheduler's pods.
	asking := slices.DeleteFunc(slices.Clone(n.Groups), func(g *verdict.Group) bool {
		return !g.Effective.DisruptionBudget || g.Policy == "" && !r.model.Settings.Serves(g.Pod.Spec.SchedulerName)
	})
	decisions := disruption.Decide(r.model.Index, asking, existing.Items)
	wanted, policies := sets.New[string](), map[string]*policy.Policy{}
	for _, p := range n.Policies {
		policies[p.Name] = p
	}
	for _, d := range decisions {
		if db := d.Group.Database; d.Budget != nil {
			wanted.Insert(d.Budget.Name)
			d.Budget.OwnerReferences = owners(d.Group, policies[d.Group.Policy])
		} else if d.Reason == disruption.ReasonSizeUnknown && r.model.SizeUnlisted(db) {
			wanted.Insert(disruption.Name(d.Group)) // A size that cannot be read just now is no reason to lift a budget.
		}
	}

	// The old ones go first, since two budgets on one pod break its eviction.
	var errs []error
	kept := map[string]*policyv1.PodDisruptionBudget{}
	for i := range existing.Items {
		if have := &existing.Items[i]; wanted.Has(have.Name) {
			kept[have.Name] = have
		} else if disruption.Managed(have) {
			errs = append(errs, client.IgnoreNotFound(r.client.Delete(ctx, have, client.Preconditions{UID: &have.UID})))
		}
	}
	for i := range decisions {
		if d := &decisions[i]; d.Budget != nil {
			if err := r.write(ctx, kept[d.Budget.Name], d.Budget); err != nil {
				errs = append(errs, fmt.Errorf("writing PodDisruptionBudget %s/%s: %w", namespace, d.Budget.Name, err))
				d.Reason, d.Message = reasonRefused, fmt.Sprintf("The budget of group %s cannot be written: %v", d.Group.Name, err)
			}
		}
	}
	r.said.say(ctx, namespace, decisions)
	return decisions, errors.Join(errs...)
}

func (r *reconciler) write(ctx context.Context, have, want *policyv1.PodDisruptionBudget) error {
	if have == nil {
		if err := r.client.Create(ctx, want); !apierrors.IsAlreadyExists(err) {
			return err
		}
		return nil // The cache is behind.
	}
	updated := have.DeepCopy()
	updated.Spec, updated.OwnerReferences, updated.Labels = want.Spec, want.OwnerReferences, labels.Merge(have.Labels, want.Labels)
	if equality.Semantic.DeepEqual(have, updated) {
		return nil
	}
	return r.client.Update(ctx, updated)
}

// owners returns a group's policy or, under the default policy, its StatefulSets.
func owners(g *verdict.Group, p *policy.Policy) []metav1.OwnerReference {
	if p != nil {
		return []metav1.OwnerReference{{
			APIVersion: berth.GroupVersion.String(), Kind: "PlacementPolicy", Name: p.Name, UID: p.UID, Controller: new(true),
		}}
	}
	var refs []metav1.OwnerReference
	for _, m := range g.Database.Members {
		if set := m.StatefulSet(); set != nil && !slices.ContainsFunc(refs, func(r metav1.OwnerReference) bool { return r.UID == set.UID }) {
			refs = append(refs, metav1.OwnerReference{
				APIVersion: appsv1.SchemeGroupVersion.String(), Kind: group.KindStatefulSet, Name: set.Name, UID: set.UID,
			})
		}
	}
	return refs
}

// refusalLog says once why a group under the default policy has no budget. That policy has no status to say it in.
type refusalLog struct{ byNamespace sync.Map }

func (l *refusalLog) say(ctx context.Context, namespace string, decisions []disruption.Decision) {
	messages := sets.New[string]()
	for _, d := range decisions {
		if d.Group.Policy == "" && d.Reason != "" {
			messages.Insert(d.Message)
		}
	}
	previous, _ := l.byNamespace.LoadAndDelete(namespace)
	said, _ := previous.(sets.Set[string])
	for message := range messages.Difference(said) {
		klog.FromContext(ctx).Info("The default policy asks for a disruption budget", "namespace", namespace, "outcome", message)
	}
	if messages.Len() > 0 {
		l.byNamespace.Store(namespace, messages)
	}
}
