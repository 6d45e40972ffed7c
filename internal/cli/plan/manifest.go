package plan

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/client-go/kubernetes/scheme"

	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/source/snapshot"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// clusterScoped are the kinds without a namespace that a simulation reads.
var clusterScoped = []string{"Node", "PersistentVolume", "StorageClass", "CSIDriver", "CSINode", "PriorityClass", "Namespace"}

// Source says where a manifest is, as the flags of kubectl apply do.
type Source struct {
	// Paths are files, directories, or "-" for Stdin.
	Paths []string
	Stdin io.Reader
	// Namespace is for the objects that name none. With Enforce, one that names another is an error.
	Namespace string
	Enforce   bool
}

// Read reads a manifest. It refuses what would make a forecast wrong, such as a misspelt field.
func (s Source) Read() (*snapshot.Snapshot, error) {
	manifest, generated := &snapshot.Snapshot{}, 0
	for _, path := range s.files() {
		objects, err := snapshot.DecodeFile(path, s.Stdin)
		if err != nil {
			return nil, err
		}
		for i, object := range objects {
			if object.GetName() == "" && object.GetGenerateName() != "" {
				generated++
				object.SetName(fmt.Sprint(object.GetGenerateName(), "#", generated)) // No real name has a "#".
			}
			if err := s.add(manifest, object); err != nil {
				if path == "-" {
					path = "standard input"
				}
				return nil, fmt.Errorf("%s: object %d, %s %q: %w", path, i+1, object.GetKind(), object.GetName(), err)
			}
		}
	}
	if len(manifest.StatefulSets)+len(manifest.Pods) == 0 {
		return nil, errors.New("the manifest has no StatefulSet or Pod to place; for a Deployment or an operator's resource, " +
			"give the pods that it would create")
	}
	return manifest, nil
}

// files replaces each directory with its manifests.
func (s Source) files() []string {
	var files []string
	for _, path := range s.Paths {
		entries, err := os.ReadDir(path)
		if err != nil {
			files = append(files, path) // It is a file, or opening it will say what is wrong.
		}
		for _, entry := range entries {
			if !entry.IsDir() && slices.Contains([]string{".yaml", ".yml", ".json"}, filepath.Ext(entry.Name())) {
				files = append(files, filepath.Join(path, entry.Name()))
			}
		}
	}
	return files
}

func (s Source) add(manifest *snapshot.Snapshot, object *unstructured.Unstructured) error {
	switch namespace := object.GetNamespace(); {
	case slices.Contains(clusterScoped, object.GetKind()):
		object.SetNamespace("")
	case s.Enforce && namespace != "" && namespace != s.Namespace:
		return fmt.Errorf("its namespace is %s, but -n says %s; drop one of them", namespace, s.Namespace)
	default:
		object.SetNamespace(cmp.Or(namespace, s.Namespace))
	}
	if err := manifest.Add(object); err != nil {
		return err
	}
	switch kind := object.GroupVersionKind(); {
	case kind == appsv1.SchemeGroupVersion.WithKind("StatefulSet"):
		return check(object, validateSet)
	case kind == v1.SchemeGroupVersion.WithKind("Pod"):
		return check(object, func(pod *v1.Pod) field.ErrorList { return validatePod(field.NewPath("spec"), &pod.Spec) })
	case kind == v1.SchemeGroupVersion.WithKind("PersistentVolumeClaim"):
		return check(object, func(claim *v1.PersistentVolumeClaim) field.ErrorList { return validateClaim(nil, claim) })
	case kind == storagev1.SchemeGroupVersion.WithKind("StorageClass"):
		return check(object, func(*storagev1.StorageClass) field.ErrorList { return nil })
	case kind == berth.GroupVersion.WithKind("PlacementPolicy"):
		return check(object, func(*berth.PlacementPolicy) field.ErrorList { return nil })
	case kind.Kind == "StatefulSet" && kind.Group == appsv1.GroupName:
		return errors.New("its apiVersion must be apps/v1")
	case (kind.Group == v1.GroupName || strings.EqualFold(kind.Group, appsv1.GroupName)) && !scheme.Scheme.Recognizes(kind):
		return fmt.Errorf("there is no kind %q in version %q; check their spelling and case", kind.Kind, object.GetAPIVersion())
	}
	return nil
}

// check refuses unknown fields, as kubectl apply does, and whatever validate finds.
func check[T any](object *unstructured.Unstructured, validate func(*T) field.ErrorList) error {
	if object.GetName() == "" {
		return errors.New("metadata.name is missing, or is not a string")
	}
	typed := new(T)
	if err := runtime.DefaultUnstructuredConverter.FromUnstructuredWithValidation(object.Object, typed, true); err != nil {
		return err
	}
	return validate(typed).ToAggregate()
}

func validateSet(set *appsv1.StatefulSet) field.ErrorList {
	spec := field.NewPath("spec")
	errs := validatePod(spec.Child("template", "spec"), &set.Spec.Template.Spec)
	if n := set.Spec.Replicas; n != nil && (*n < 0 || *n > group.MaxMembers) {
		errs = append(errs, field.Invalid(spec.Child("replicas"), *n, fmt.Sprint("Berth places from 0 to ", group.MaxMembers)))
	}
	policies := []appsv1.PodManagementPolicyType{appsv1.OrderedReadyPodManagement, appsv1.ParallelPodManagement}
	if p := set.Spec.PodManagementPolicy; p != "" && !slices.Contains(policies, p) {
		errs = append(errs, field.NotSupported(spec.Child("podManagementPolicy"), p, policies))
	}
	for i := range set.Spec.VolumeClaimTemplates {
		errs = append(errs, validateClaim(spec.Child("volumeClaimTemplates").Index(i), &set.Spec.VolumeClaimTemplates[i])...)
	}
	return errs
}

func validatePod(path *field.Path, spec *v1.PodSpec) field.ErrorList {
	if len(spec.Containers) == 0 {
		return field.ErrorList{field.Required(path.Child("containers"), "")}
	}
	return nil
}

func validateClaim(path *field.Path, claim *v1.PersistentVolumeClaim) field.ErrorList {
	if claim.Spec.Resources.Requests.Storage().Sign() <= 0 {
		return field.ErrorList{field.Required(path.Child("spec", "resources", "requests", "storage"), "a size above 0")}
	}
	return nil
}
