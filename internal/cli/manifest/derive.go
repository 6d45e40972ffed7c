package manifest

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/jsonmergepatch"
	"k8s.io/apimachinery/pkg/util/sets"
	coscheduling "sigs.k8s.io/scheduler-plugins/apis/scheduling/v1alpha1"

	"berth.dev/berth/internal/model/recognise"
	"berth.dev/berth/internal/simulate"
	"berth.dev/berth/internal/source/snapshot"
	"berth.dev/berth/internal/text"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// ErrNothingToPlan is for a manifest that makes no pod and changes no claim.
var ErrNothingToPlan = errors.New(
	"the manifest has no StatefulSet, Pod, Deployment, claim or operator's resource, so there is nothing to place")

// Derivation is a manifest with all that controllers would make of it.
type Derivation struct {
	simulate.Manifest
	// Unplanned are its objects that would make pods which cannot be worked out.
	Unplanned []Unplanned
	// Notes say what is taken for granted, or left out.
	Notes []string
}

// Unplanned is an object whose pods are not known.
type Unplanned struct {
	Namespace, Name string
	Why             string
}

// HasWorkloads reports whether it makes any pod, or might.
func (d *Derivation) HasWorkloads() bool {
	return len(d.StatefulSets)+len(d.Pods)+len(d.Derived)+len(d.Deployments)+len(d.Unplanned) > 0
}

// Derive works out the workloads of a manifest's Deployments and custom resources. It changes neither argument.
func Derive(cluster, objects *snapshot.Snapshot, recognisers recognise.Set) *Derivation {
	d := deriver{
		Derivation:  &Derivation{Manifest: simulate.Manifest{Snapshot: new(*objects)}},
		recognisers: recognisers,
		existing:    cluster.Others,
	}
	d.Others = slices.Clone(objects.Others)
	for i, object := range d.Others {
		if isCustom(object) {
			d.Others[i] = afterApply(find(d.existing, object), object)
		}
	}

	var leftOut []string
	var ignored []*unstructured.Unstructured
	for _, object := range d.Others {
		kind := object.GroupVersionKind()
		switch {
		case kind == deploymentKind:
			d.addDeployment(object)
		case !isCustom(object) && slices.Contains(passingKinds, kind.Kind):
			leftOut = append(leftOut, describe(object))
		case kind == scaffoldKind:
			d.Notes = append(d.Notes, "the quota, default requests and policy of "+describe(object)+" count only once it is applied")
		case !isCustom(object), kind == certificateKind, d.isSpokenFor(object):
		case recognisers.Plans(kind.GroupKind()):
			d.addResource(object)
		case d.declaresMembers(kind.GroupKind()) || asksForRoom(object):
			d.addUnknown(object)
		default:
			ignored = append(ignored, object)
		}
	}
	d.noteTheRest(leftOut, ignored)
	return d.Derivation
}

var (
	deploymentKind  = appsv1.SchemeGroupVersion.WithKind("Deployment")
	certificateKind = berth.GroupVersion.WithKind("Certificate")
	scaffoldKind    = berth.GroupVersion.WithKind("ServiceScaffold")
)

// passingKinds are the built-in kinds whose pods are not planned: they end, or go wherever there is a node.
var passingKinds = []string{"ReplicaSet", "DaemonSet", "Job", "CronJob", "ReplicationController"}

type deriver struct {
	*Derivation
	recognisers recognise.Set
	// existing are the cluster's untyped objects.
	existing []*unstructured.Unstructured
}

// noteTheRest deals with the objects that make no workload. With nothing else to plan, an unknown one must be what the user means.
func (d *deriver) noteTheRest(leftOut []string, ignored []*unstructured.Unstructured) {
	if len(leftOut) > 0 {
		d.Notes = append(d.Notes, "the pods of "+text.List(leftOut, "and")+" are left out")
	}
	isAllThereIs := !d.HasWorkloads() && len(d.Claims) == 0
	var names []string
	for _, object := range ignored {
		if isAllThereIs {
			d.addUnknown(object)
			continue
		}
		names = append(names, describe(object))
	}
	if len(names) > 0 {
		d.Notes = append(d.Notes, "objects of unknown kinds are taken to make no pods: "+text.List(names, "and"))
	}
}

func describe(object *unstructured.Unstructured) string {
	return object.GetKind() + " " + object.GetName()
}

// isCustom reports whether an object is of a kind that Kubernetes and its own projects do not define.
func isCustom(object *unstructured.Unstructured) bool {
	apiGroup := object.GroupVersionKind().Group
	isKubernetes := !strings.Contains(apiGroup, ".") || strings.HasSuffix(apiGroup, ".k8s.io")
	return !isKubernetes && apiGroup != coscheduling.SchemeGroupVersion.Group
}

// find returns the one among some objects that has the kind and name of another, or nil.
func find(objects []*unstructured.Unstructured, like *unstructured.Unstructured) *unstructured.Unstructured {
	for _, object := range objects {
		isNamesake := object.GetName() == like.GetName() && object.GetNamespace() == like.GetNamespace()
		if isNamesake && object.GroupVersionKind().GroupKind() == like.GroupVersionKind().GroupKind() {
			return object
		}
	}
	return nil
}

// afterApply returns a custom resource as kubectl apply would leave it, with the defaults that the operator has given it. Without
// kubectl's annotation those cannot be told from what the manifest has dropped, so only the status is kept. old may be nil.
func afterApply(old, applied *unstructured.Unstructured) *unstructured.Unstructured {
	if old == nil {
		return applied
	}
	if merged, err := mergedByKubectl(old, applied); err == nil {
		return merged
	}
	replaced := applied.DeepCopy()
	if status, has := old.Object["status"]; has {
		replaced.Object["status"] = status
	}
	return replaced
}

func mergedByKubectl(old, applied *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	last := []byte(old.GetAnnotations()[v1.LastAppliedConfigAnnotation])
	if !json.Valid(last) {
		return nil, errors.New("kubectl has not applied it")
	}
	oldJSON, oldErr := old.MarshalJSON()
	appliedJSON, appliedErr := applied.MarshalJSON()
	patch, patchErr := jsonmergepatch.CreateThreeWayJSONMergePatch(last, appliedJSON, oldJSON)
	if err := errors.Join(oldErr, appliedErr, patchErr); err != nil {
		return nil, err
	}
	mergedJSON, err := jsonpatch.MergePatch(oldJSON, patch)
	if err != nil {
		return nil, err
	}
	merged := &unstructured.Unstructured{}
	return merged, merged.UnmarshalJSON(mergedJSON)
}

func (d *deriver) declaresMembers(kind schema.GroupKind) bool {
	return slices.ContainsFunc(d.recognisers, func(r *recognise.Recogniser) bool { return r.ReadsKind(kind) })
}

// isSpokenFor reports whether the manifest itself has members of the database of an operator's resource. The resource then only
// gives its size.
func (d *deriver) isSpokenFor(object *unstructured.Unstructured) bool {
	var own []metav1.ObjectMeta
	for _, pod := range d.Pods {
		own = append(own, pod.ObjectMeta)
	}
	for _, set := range d.StatefulSets {
		own = append(own, metav1.ObjectMeta{Namespace: set.Namespace, Name: set.Name, Labels: set.Spec.Template.Labels})
	}
	return slices.ContainsFunc(own, func(meta metav1.ObjectMeta) bool {
		match, role := d.recognisers.Pod(meta.Name, meta.Labels)
		isItsOperators := role == recognise.Member && match.Recogniser.ReadsKind(object.GroupVersionKind().GroupKind())
		if !isItsOperators || meta.Namespace != object.GetNamespace() {
			return false
		}
		declared, _ := match.Recogniser.Declare(object) // One that cannot be read declares nothing.
		return slices.ContainsFunc(declared, func(pool recognise.Declared) bool { return pool.Database == match.Database })
	})
}

// addDeployment keeps the later of two that have one name.
func (d *deriver) addDeployment(object *unstructured.Unstructured) {
	deployment, err := snapshot.Typed[appsv1.Deployment](object)
	if err != nil {
		d.addFailure(object, err)
		return
	}
	isNamesake := func(other *appsv1.Deployment) bool {
		return other.Namespace == deployment.Namespace && other.Name == deployment.Name
	}
	d.Deployments = append(slices.DeleteFunc(d.Deployments, isNamesake), deployment)
}

func (d *deriver) addFailure(object *unstructured.Unstructured, err error) {
	why := fmt.Sprintf("%s cannot be planned: %v", describe(object), err)
	d.Unplanned = append(d.Unplanned, Unplanned{Namespace: object.GetNamespace(), Name: object.GetName(), Why: why})
}

// addResource adds the workloads that an operator makes of one of the manifest's objects.
func (d *deriver) addResource(object *unstructured.Unstructured) {
	namespace := object.GetNamespace()
	before := customIn(namespace, d.existing)
	after := customIn(namespace, d.Others)
	for _, other := range before {
		if find(after, other) == nil {
			after = append(after, other)
		}
	}
	workloads, err := d.recognisers.Workloads(object, after)
	if err != nil {
		d.addFailure(object, err)
		return
	}

	var formers []recognise.Workload
	if old := find(before, object); old != nil {
		formers, _ = d.recognisers.Workloads(old, before) // Without them, the live pods are compared.
		if equality.Semantic.DeepEqual(formers, workloads) && !equality.Semantic.DeepDerivative(object.Object["spec"], old.Object["spec"]) {
			d.Notes = append(d.Notes, describe(object)+" changes in nothing that bears on placement; any restart for that is not simulated")
		}
	}
	owner := *metav1.NewControllerRef(object, object.GroupVersionKind())
	for _, workload := range workloads {
		derived := simulate.Derived{Workload: workload, Namespace: namespace, Owner: owner}
		if i := slices.IndexFunc(formers, func(former recognise.Workload) bool { return former.Name == workload.Name }); i >= 0 {
			derived.Former = &formers[i]
		}
		d.add(derived, describe(object))
	}
	// What the operator no longer makes is scaled to nothing.
	for _, former := range formers {
		former.Replicas = 0
		former.Assumes = nil
		d.add(simulate.Derived{Workload: former, Namespace: namespace, Owner: owner}, describe(object))
	}
}

// add adds a workload unless it has been, since two resources may lead to one. origin names the object that it is made of.
func (d *deriver) add(derived simulate.Derived, origin string) {
	isSame := func(other simulate.Derived) bool {
		return other.Namespace == derived.Namespace && other.Name == derived.Name
	}
	if slices.ContainsFunc(d.Derived, isSame) {
		return
	}
	d.Derived = append(d.Derived, derived)
	for _, assumption := range derived.Assumes {
		d.Notes = append(d.Notes, "for "+origin+", this assumes "+assumption)
	}
}

func customIn(namespace string, objects []*unstructured.Unstructured) []*unstructured.Unstructured {
	isOther := func(o *unstructured.Unstructured) bool { return o.GetNamespace() != namespace || !isCustom(o) }
	return slices.DeleteFunc(slices.Clone(objects), isOther)
}

func (d *deriver) addUnknown(object *unstructured.Unstructured) {
	why := fmt.Sprintf("no recogniser says what pods are made of a %s of %s; add one with a plan, or give the pods or StatefulSets "+
		"that its operator would make", object.GetKind(), object.GetAPIVersion())
	d.Unplanned = append(d.Unplanned, Unplanned{Namespace: object.GetNamespace(), Name: object.GetName(), Why: why})
}

// roomKeys are the fields, in lower case, by which custom resources describe their pods and claims.
var roomKeys = sets.New(
	"containers", "podtemplate", "nodeselector", "tolerations", "persistence", "storage", "storageclass", "storageclassname",
	"persistentvolumeclaim", "pvctemplate", "volumeclaimtemplate", "volumeclaimtemplates", "volumeclaimspec",
)

// asksForRoom guesses whether an object of an unknown kind makes pods, as a database does and a ServiceMonitor does not.
func asksForRoom(object *unstructured.Unstructured) bool {
	_, hasRequests, _ := unstructured.NestedFieldNoCopy(object.Object, "spec", "resources", "requests")
	return hasRequests || hasRoomKey(object.Object["spec"])
}

func hasRoomKey(value any) bool {
	switch value := value.(type) {
	case []any:
		return slices.ContainsFunc(value, hasRoomKey)
	case map[string]any:
		for key, inner := range value {
			if roomKeys.Has(strings.ToLower(key)) || hasRoomKey(inner) {
				return true
			}
		}
	}
	return false
}
