package plan

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/utils/ptr"

	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/source/statefulsets"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

var errNoName = errors.New("metadata.name is missing, or is not a string")

// validate finds the slips that the API server would refuse, and that a simulation would pass over in silence. It is not
// the API server's whole validation.
func validate(object *unstructured.Unstructured) error {
	kind := object.GroupVersionKind()
	switch kind {
	case appsv1.SchemeGroupVersion.WithKind("StatefulSet"):
		return check(object, validateSet)
	case v1.SchemeGroupVersion.WithKind("Pod"):
		return check(object, validatePod)
	case v1.SchemeGroupVersion.WithKind("PersistentVolumeClaim"):
		return check(object, validateClaim)
	case storagev1.SchemeGroupVersion.WithKind("StorageClass"):
		return check[storagev1.StorageClass](object, nil)
	case berth.GroupVersion.WithKind("PlacementPolicy"):
		return check[berth.PlacementPolicy](object, nil) // The snapshot has validated its spec.
	}

	if statefulsets.IsOther(kind) {
		return validateOtherSet(object)
	}
	if kind.Group == appsv1.GroupName && kind.Kind == "StatefulSet" {
		return errors.New("its apiVersion must be apps/v1")
	}
	// No CRD can add a kind to these two groups, so an unknown one is misspelt.
	isBuiltInGroup := kind.Group == v1.GroupName || strings.EqualFold(kind.Group, appsv1.GroupName)
	if isBuiltInGroup && !scheme.Scheme.Recognizes(kind) {
		return fmt.Errorf("there is no kind %q in version %q; check their spelling and case", kind.Kind, object.GetAPIVersion())
	}
	return nil
}

// check refuses an object without a name or with fields that T lacks, as kubectl apply does. It then applies the rules
// of the kind, unless they are nil.
func check[T any](object *unstructured.Unstructured, rules func(*T) field.ErrorList) error {
	if object.GetName() == "" {
		return errNoName
	}
	typed := new(T)
	if err := runtime.DefaultUnstructuredConverter.FromUnstructuredWithValidation(object.Object, typed, true); err != nil {
		return err
	}
	if rules == nil {
		return nil
	}
	return rules(typed).ToAggregate()
}

// validateOtherSet lets unknown fields pass, since such a set has some of its own.
func validateOtherSet(object *unstructured.Unstructured) error {
	if object.GetName() == "" {
		return errNoName
	}
	set, err := statefulsets.Convert(object)
	if err != nil {
		return err
	}
	return validateSet(set).ToAggregate()
}

func validateSet(set *appsv1.StatefulSet) field.ErrorList {
	spec := field.NewPath("spec")
	errs := validatePodSpec(spec.Child("template", "spec"), &set.Spec.Template.Spec)

	replicas := ptr.Deref(set.Spec.Replicas, 1)
	if replicas < 0 || replicas > group.MaxMembers {
		errs = append(errs, field.Invalid(spec.Child("replicas"), replicas, fmt.Sprint("Berth places from 0 to ", group.MaxMembers)))
	}

	supported := []appsv1.PodManagementPolicyType{appsv1.OrderedReadyPodManagement, appsv1.ParallelPodManagement}
	management := set.Spec.PodManagementPolicy
	if management != "" && !slices.Contains(supported, management) {
		errs = append(errs, field.NotSupported(spec.Child("podManagementPolicy"), management, supported))
	}

	for i := range set.Spec.VolumeClaimTemplates {
		path := spec.Child("volumeClaimTemplates").Index(i).Child("spec")
		errs = append(errs, validateClaimSpec(path, &set.Spec.VolumeClaimTemplates[i].Spec)...)
	}
	return errs
}

func validatePod(pod *v1.Pod) field.ErrorList {
	return validatePodSpec(field.NewPath("spec"), &pod.Spec)
}

func validatePodSpec(path *field.Path, spec *v1.PodSpec) field.ErrorList {
	if len(spec.Containers) == 0 {
		return field.ErrorList{field.Required(path.Child("containers"), "")}
	}
	return nil
}

func validateClaim(claim *v1.PersistentVolumeClaim) field.ErrorList {
	return validateClaimSpec(field.NewPath("spec"), &claim.Spec)
}

func validateClaimSpec(path *field.Path, spec *v1.PersistentVolumeClaimSpec) field.ErrorList {
	if spec.Resources.Requests.Storage().Sign() <= 0 {
		return field.ErrorList{field.Required(path.Child("resources", "requests", "storage"), "a size above 0")}
	}
	return nil
}
