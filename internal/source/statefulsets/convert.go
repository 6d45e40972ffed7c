package statefulsets

import (
	"cmp"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/validation/field"
	coredefaults "k8s.io/kubernetes/pkg/apis/core/v1"
	"k8s.io/utils/ptr"

	"berth.dev/berth/internal/model/group"
)

// deleteSlots is the annotation in which TiDB's set has the ordinals that it skips, as a JSON list.
const deleteSlots = "delete-slots"

// otherSet is what Berth reads of a set. The rest, such as its update strategy, differs from project to project.
type otherSet struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Replicas             *int32                         `json:"replicas"`
		Ordinals             *appsv1.StatefulSetOrdinals    `json:"ordinals"`
		Selector             *metav1.LabelSelector          `json:"selector"`
		Template             v1.PodTemplateSpec             `json:"template"`
		VolumeClaimTemplates []v1.PersistentVolumeClaim     `json:"volumeClaimTemplates"`
		PodManagementPolicy  appsv1.PodManagementPolicyType `json:"podManagementPolicy"`
		// ReserveOrdinals are those that OpenKruise's set skips.
		ReserveOrdinals []intstr.IntOrString `json:"reserveOrdinals"`
	} `json:"spec"`
	Status struct {
		ObservedGeneration int64  `json:"observedGeneration"`
		Replicas           int32  `json:"replicas"`
		CurrentRevision    string `json:"currentRevision"`
		UpdateRevision     string `json:"updateRevision"`
	} `json:"status"`
}

// IsOther reports whether a kind is that of one of group.OtherSets, in any version.
func IsOther(kind schema.GroupVersionKind) bool {
	inGroup := func(other schema.GroupVersionResource) bool { return other.Group == kind.Group }
	return kind.Kind == group.KindStatefulSet && slices.ContainsFunc(group.OtherSets, inGroup)
}

// Convert returns a set of such a kind as Kubernetes' own, but for its apiVersion. An error names the field.
func Convert(object *unstructured.Unstructured) (*appsv1.StatefulSet, error) {
	// The errors of JSON name the field, as those of the converter do not.
	encoded, err := json.Marshal(object.Object)
	if err != nil {
		return nil, err
	}
	var other otherSet
	if err := json.Unmarshal(encoded, &other); err != nil {
		return nil, err
	}
	if err := other.validate(); err != nil {
		return nil, err
	}
	skipped, err := other.skipped(object.GroupVersionKind().Group)
	if err != nil {
		return nil, err
	}

	set := &appsv1.StatefulSet{
		TypeMeta:   metav1.TypeMeta{APIVersion: object.GetAPIVersion(), Kind: group.KindStatefulSet},
		ObjectMeta: other.ObjectMeta,
		Spec: appsv1.StatefulSetSpec{
			Replicas:             other.Spec.Replicas,
			Ordinals:             other.Spec.Ordinals,
			Selector:             other.Spec.Selector,
			Template:             other.Spec.Template,
			VolumeClaimTemplates: other.Spec.VolumeClaimTemplates,
			PodManagementPolicy:  other.Spec.PodManagementPolicy,
		},
		Status: appsv1.StatefulSetStatus{
			ObservedGeneration: other.Status.ObservedGeneration,
			Replicas:           other.Status.Replicas,
			CurrentRevision:    other.Status.CurrentRevision,
			UpdateRevision:     other.Status.UpdateRevision,
		},
	}
	set.ManagedFields = nil
	// The API server does this for its own sets, and for no custom resource.
	for i := range set.Spec.VolumeClaimTemplates {
		coredefaults.SetObjectDefaults_PersistentVolumeClaim(&set.Spec.VolumeClaimTemplates[i])
	}
	group.Skip(set, skipped)
	return set, nil
}

// validate refuses the numbers that the API server would in one of its own sets.
func (s *otherSet) validate() error {
	spec := field.NewPath("spec")
	if replicas := ptr.Deref(s.Spec.Replicas, 1); replicas < 0 {
		return field.Invalid(spec.Child("replicas"), replicas, "must be 0 or more")
	}
	if start := ptr.Deref(s.Spec.Ordinals, appsv1.StatefulSetOrdinals{}).Start; start < 0 {
		return field.Invalid(spec.Child("ordinals", "start"), start, "must be 0 or more")
	}
	return nil
}

func (s *otherSet) skipped(apiGroup string) ([]group.OrdinalRange, error) {
	if apiGroup == group.TiDBSets.Group {
		return s.deletedSlots()
	}
	ranges := make([]group.OrdinalRange, len(s.Spec.ReserveOrdinals))
	for i, reserved := range s.Spec.ReserveOrdinals {
		r, ok := group.ParseOrdinalRange(reserved.String())
		if !ok {
			const want = "must be an ordinal such as 4, or a range such as 4-6"
			return nil, field.Invalid(field.NewPath("spec", "reserveOrdinals").Index(i), reserved.String(), want)
		}
		ranges[i] = r
	}
	return ranges, nil
}

func (s *otherSet) deletedSlots() ([]group.OrdinalRange, error) {
	var slots []int32
	err := json.Unmarshal([]byte(cmp.Or(s.Annotations[deleteSlots], "[]")), &slots)
	if err != nil || slices.ContainsFunc(slots, func(slot int32) bool { return slot < 0 }) {
		return nil, fmt.Errorf("the annotation %s must be a list of ordinals, such as [1, 4]", deleteSlots)
	}
	ranges := make([]group.OrdinalRange, len(slots))
	for i, slot := range slots {
		ranges[i] = group.OrdinalRange{First: int(slot), Last: int(slot)}
	}
	return ranges, nil
}
