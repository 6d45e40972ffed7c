package scaffold

import (
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	corev1apply "k8s.io/client-go/applyconfigurations/core/v1"
	"k8s.io/client-go/util/csaupgrade"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"berth.dev/berth/internal/operator"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// systemName is the CRD's rule too. The operator does not rest on that for what would cut off a cluster's DNS.
var systemName = regexp.MustCompile(`^(default|berth-system|openshift|(kube|openshift)-.*)$`)

// addOnName matches where add-ons usually run. Adopting one could cut the API server off from a webhook.
var addOnName = regexp.MustCompile(`^(.*-system|cert-manager|ingress-nginx|local-path-storage|openebs|(calico|cattle|gke|gmp|tigera)-.*)$`)

// obtainNamespace finds or makes the scaffold's namespace, or says why it cannot have it.
func (r *Reconciler) obtainNamespace(ctx context.Context, scaffold *berth.ServiceScaffold) (*corev1.Namespace, *obstacle) {
	stored, err := r.readNamespace(ctx, scaffold.Name)
	if err != nil {
		return nil, new(failureOf("the namespace", err))
	}
	if refusal := refusalOf(scaffold, stored, r.Namespace); refusal != nil {
		return nil, refusal
	}
	if stored == nil {
		created, err := r.createNamespace(ctx, scaffold)
		if err != nil {
			return nil, new(failureOf("the namespace", err))
		}
		return created, nil
	}
	if isOwn(scaffold, stored) {
		return stored, nil
	}
	return stored, r.refusalToOpen(ctx, scaffold)
}

// isOwn reports whether a scaffold has made a namespace, or has adopted it.
func isOwn(scaffold *berth.ServiceScaffold, stored *corev1.Namespace) bool {
	return stored.Labels[berth.LabelScaffold] == scaffold.Name || stored.UID == scaffold.Status.NamespaceUID
}

// refusalOf says why a scaffold must leave its namespace alone, or returns nil. stored is nil if there is no such namespace.
func refusalOf(scaffold *berth.ServiceScaffold, stored *corev1.Namespace, berthsNamespace string) *obstacle {
	refuse := func(reason, format string) *obstacle {
		return &obstacle{reason: reason, message: fmt.Sprintf(format, scaffold.Name)}
	}
	switch {
	case systemName.MatchString(scaffold.Name) || scaffold.Name == berthsNamespace:
		return refuse(reasonSystemNamespace, "%s is a system namespace, which a scaffold never manages; choose another metadata.name")
	case stored == nil:
		return nil
	case stored.DeletionTimestamp != nil:
		return refuse(reasonTerminating, "Namespace %s is being deleted. It is then made again, unless you delete the scaffold too")
	case isOwn(scaffold, stored):
		return nil
	case addOnName.MatchString(scaffold.Name):
		return refuse(reasonSystemNamespace, "Namespace %s is by its name an add-on's, and is not adopted; choose another metadata.name")
	case !scaffold.Spec.Adopt:
		return refuse(reasonNamespaceExists, "Namespace %s exists, and no scaffold has made it; set spec.adopt to take it over")
	}
	return nil
}

// refusalToOpen holds up the adoption of a namespace that limits ingress already, until the spec says what to do about that.
// NetworkPolicies add up, so the scaffold's could let in what the namespace's own keep out.
func (r *Reconciler) refusalToOpen(ctx context.Context, scaffold *berth.ServiceScaffold) *obstacle {
	if scaffold.Spec.Network.Enabled != nil {
		return nil
	}
	var policies networkingv1.NetworkPolicyList
	if err := r.Reader.List(ctx, &policies, client.InNamespace(scaffold.Name)); err != nil {
		return new(failureOf("the namespace", err))
	}
	for _, policy := range policies.Items {
		isPart := policy.Labels[berth.LabelScaffold] == scaffold.Name
		if isPart || !slices.Contains(policy.Spec.PolicyTypes, networkingv1.PolicyTypeIngress) {
			continue
		}
		message := fmt.Sprintf("The scaffold's NetworkPolicies may admit what NetworkPolicy %s denies; "+
			"set spec.network.enabled to false to keep things so, or to true to add them", policy.Name)
		return &obstacle{reason: reasonHasPolicies, message: message}
	}
	return nil
}

func labelsOf(scaffold *berth.ServiceScaffold) map[string]string {
	wanted := map[string]string{}
	for key, value := range scaffold.Spec.Namespace.Labels {
		wanted[key] = string(value)
	}
	wanted[corev1.LabelMetadataName] = scaffold.Name
	wanted[berth.LabelScaffold] = scaffold.Name
	wanted[berth.LabelTeam] = string(scaffold.Spec.Team)
	wanted[berth.LabelSchedule] = "enabled"
	if schedule := scaffold.Spec.Namespace.Schedule; schedule != nil && !*schedule {
		wanted[berth.LabelSchedule] = "disabled"
	}
	return wanted
}

// readNamespace returns nil if there is none.
func (r *Reconciler) readNamespace(ctx context.Context, name string) (*corev1.Namespace, error) {
	stored := &corev1.Namespace{}
	err := r.Reader.Get(ctx, client.ObjectKey{Name: name}, stored)
	if apierrors.IsNotFound(err) {
		return nil, nil //nolint:nilnil // That is no fault.
	}
	return stored, err
}

// createNamespace is no apply, since that would take over a namespace which somebody has made meanwhile.
func (r *Reconciler) createNamespace(ctx context.Context, scaffold *berth.ServiceScaffold) (*corev1.Namespace, error) {
	created := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: scaffold.Name, Labels: labelsOf(scaffold)}}
	if err := r.Client.Create(ctx, created); err != nil {
		return nil, err
	}
	r.recordNamespace(ctx, scaffold, eventCreated)
	return created, nil
}

// keepLabels gives the namespace the scaffold's labels, and takes away those that it has asked for before.
func (r *Reconciler) keepLabels(ctx context.Context, scaffold *berth.ServiceScaffold, stored *corev1.Namespace) error {
	// What was written by the create must count as applied. An apply could not remove it otherwise.
	handover, err := csaupgrade.UpgradeManagedFieldsPatch(stored, sets.New(operator.Program), operator.Program)
	if err != nil {
		return err
	}
	if handover != nil {
		if err := r.Client.Patch(ctx, stored, client.RawPatch(types.JSONPatchType, handover)); err != nil {
			return err
		}
	}

	owned, err := corev1apply.ExtractNamespace(stored, operator.Program)
	if err != nil {
		return err
	}
	wanted := labelsOf(scaffold)
	if maps.Equal(owned.Labels, wanted) {
		return nil
	}
	applied := corev1apply.Namespace(stored.Name).WithUID(stored.UID).WithLabels(wanted)
	if err := r.Client.Apply(ctx, applied, client.ForceOwnership); err != nil {
		return err
	}
	reason := reasonForWrite(scaffold)
	if !isOwn(scaffold, stored) {
		reason = eventAdopted
	}
	r.recordNamespace(ctx, scaffold, reason)
	return nil
}
