package policystatus

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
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

// reasonRefused is the one reason for having no budget that package disruption cannot know.
const reasonRefused = "RefusedByServer"

// keepBudgets brings Berth's budgets in a namespace in line, and returns what became of each group that asks for one. A
// budget that cannot be written holds up no other.
func (r *Reconciler) keepBudgets(ctx context.Context, namespace string, judged groups.Namespace) ([]disruption.Decision, error) {
	var existing policyv1.PodDisruptionBudgetList
	if err := r.Client.List(ctx, &existing, client.InNamespace(namespace)); err != nil {
		return nil, err
	}
	decisions := disruption.Decide(r.Groups.Index, r.askingForBudgets(judged.Groups), existing.Items)
	setOwners(decisions, judged.Policies)

	// The old ones go first, since two budgets on one pod break its eviction.
	deleteErr := r.deleteUnwanted(ctx, existing.Items, r.wantedNames(decisions))
	writeErr := r.writeWanted(ctx, existing.Items, decisions)

	r.unbudgeted.say(ctx, namespace, decisions)
	return decisions, errors.Join(deleteErr, writeErr)
}

func (r *Reconciler) askingForBudgets(all []*verdict.Group) []*verdict.Group {
	var asking []*verdict.Group
	for _, g := range all {
		// The default policy is the scheduler's, so it asks nothing for another scheduler's pods.
		governed := !g.Effective.BudgetByDefault || r.Groups.Settings.Serves(g.Pod.Spec.SchedulerName)
		if governed && g.Effective.DisruptionBudget {
			asking = append(asking, g)
		}
	}
	return asking
}

// wantedNames returns the names of the budgets that are not to be deleted.
func (r *Reconciler) wantedNames(decisions []disruption.Decision) sets.Set[string] {
	wanted := sets.New[string]()
	for _, d := range decisions {
		// A size that cannot be read at the moment is no reason to lift a budget.
		sizeUnreadable := d.Reason == disruption.ReasonSizeUnknown && r.Groups.SizeUnlisted(d.Group.Database)
		if d.Budget != nil || sizeUnreadable {
			wanted.Insert(disruption.Name(d.Group))
		}
	}
	return wanted
}

func (r *Reconciler) deleteUnwanted(ctx context.Context, existing []policyv1.PodDisruptionBudget, wanted sets.Set[string]) error {
	var errs []error
	for i := range existing {
		budget := &existing[i]
		if disruption.Managed(budget) && !wanted.Has(budget.Name) {
			errs = append(errs, r.deleteBudget(ctx, budget))
		}
	}
	return errors.Join(errs...)
}

// deleteBudget names the UID, so that it spares a budget of the same name that the cache has yet to see.
func (r *Reconciler) deleteBudget(ctx context.Context, budget *policyv1.PodDisruptionBudget) error {
	if err := r.Client.Delete(ctx, budget, client.Preconditions{UID: &budget.UID}); err != nil {
		return client.IgnoreNotFound(err)
	}
	klog.FromContext(ctx).Info("Deleted a disruption budget", "budget", klog.KObj(budget), "reason", "no group is to have it")
	r.recordDeleted(budget)
	return nil
}

// writeWanted creates or updates the budget of each decision that has one. Where the API server refuses, it changes the
// decision to say so.
func (r *Reconciler) writeWanted(ctx context.Context, existing []policyv1.PodDisruptionBudget, decisions []disruption.Decision) error {
	byName := map[string]*policyv1.PodDisruptionBudget{}
	for i := range existing {
		byName[existing[i].Name] = &existing[i]
	}
	var errs []error
	for i := range decisions {
		d := &decisions[i]
		logger := klog.FromContext(ctx).WithValues("group", klog.KRef(d.Group.Namespace, d.Group.Name), "policy", d.Group.Policy)
		if d.Budget == nil {
			logger.V(4).Info("Making no disruption budget", "reason", d.Reason)
			continue
		}
		err := r.writeBudget(klog.NewContext(ctx, logger), byName[d.Budget.Name], d)
		if err == nil {
			continue
		}
		errs = append(errs, fmt.Errorf("writing PodDisruptionBudget %s/%s: %w", d.Budget.Namespace, d.Budget.Name, err))
		d.Reason = reasonRefused
		d.Message = fmt.Sprintf("The budget of group %s cannot be written: %s", d.Group.Name, forTenant(err))
		if !stale(err) {
			r.recordRefused(d)
		}
	}
	return errors.Join(errs...)
}

// forTenant words a refusal for the budget's namespace. Only one about its own objects is passed on: any other can name the
// controller's ServiceAccount, or a webhook's Service, with their namespaces.
func forTenant(err error) string {
	if strings.Contains(err.Error(), "exceeded quota") {
		return err.Error()
	}
	reason := cmp.Or(apierrors.ReasonForError(err), "an error")
	return fmt.Sprintf("the API server answers with %s; the controller's log says why", reason)
}

// writeBudget makes a stored budget, which may be nil, that of a decision.
func (r *Reconciler) writeBudget(ctx context.Context, stored *policyv1.PodDisruptionBudget, d *disruption.Decision) error {
	if stored == nil {
		return r.createBudget(ctx, d)
	}
	updated := stored.DeepCopy()
	updated.Spec = d.Budget.Spec
	updated.OwnerReferences = d.Budget.OwnerReferences
	updated.Labels = labels.Merge(stored.Labels, d.Budget.Labels)
	if equality.Semantic.DeepEqual(stored, updated) {
		return nil
	}
	if err := r.Client.Update(ctx, updated); err != nil {
		return err
	}
	klog.FromContext(ctx).V(2).Info("Updated a disruption budget", "budget", klog.KObj(updated), "reason", "it differed from the group's")
	return nil
}

func (r *Reconciler) createBudget(ctx context.Context, d *disruption.Decision) error {
	if err := r.Client.Create(ctx, d.Budget); err != nil {
		// If it exists, the cache is behind, and the event that it has yet to get brings the namespace back here.
		return client.IgnoreAlreadyExists(err)
	}
	klog.FromContext(ctx).Info("Created a disruption budget", "budget", klog.KObj(d.Budget), "reason", "the group's policy asks for one")
	r.recordCreated(d)
	return nil
}

// setOwners gives each budget to its group's policy or, under the default policy, to its group's StatefulSets.
func setOwners(decisions []disruption.Decision, policies []*policy.Policy) {
	byName := map[string]*policy.Policy{}
	for _, p := range policies {
		byName[p.Name] = p
	}
	for _, d := range decisions {
		if d.Budget == nil {
			continue
		}
		if p, ok := byName[d.Group.Policy]; ok {
			d.Budget.OwnerReferences = []metav1.OwnerReference{policyAsOwner(p)}
		} else {
			d.Budget.OwnerReferences = statefulSetsAsOwners(d.Group.Database)
		}
	}
}

// policyAsOwner does not block the policy's deletion, which would take a right to its finalizers.
func policyAsOwner(p *policy.Policy) metav1.OwnerReference {
	return metav1.OwnerReference{
		APIVersion: berth.GroupVersion.String(),
		Kind:       "PlacementPolicy",
		Name:       p.Name,
		UID:        p.UID,
		Controller: new(true),
	}
}

func statefulSetsAsOwners(db *group.Database) []metav1.OwnerReference {
	var owners []metav1.OwnerReference
	seen := sets.New[types.UID]()
	for _, member := range db.Members {
		set := member.StatefulSet()
		if set == nil || seen.Has(set.UID) {
			continue
		}
		seen.Insert(set.UID)
		owners = append(owners, metav1.OwnerReference{
			APIVersion: group.KindOfSet(set).GroupVersion().String(),
			Kind:       group.KindStatefulSet,
			Name:       set.Name,
			UID:        set.UID,
		})
	}
	return owners
}
