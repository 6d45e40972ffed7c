package drivers

import (
	"fmt"
	"regexp"
	"slices"

	storagev1 "k8s.io/api/storage/v1"

	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// Fault is an annotation whose value makes no sense. The class is read as if it were not there.
type Fault struct {
	// Problem names the class, the annotation and its value.
	Problem string
	Remedy  string
}

// annotation is one way in which a class can say how it is to be read.
type annotation struct {
	key string
	// apply reports whether the value is valid, and changes the reading only if so.
	apply func(r *Reading, value string) bool
	// wanted describes the valid values.
	wanted string
}

var annotations = []annotation{
	{key: berth.AnnotationCapacity, apply: (*Reading).setCapacity, wanted: "Sum, Each or Ignore"},
	{key: berth.AnnotationPool, apply: (*Reading).setPool, wanted: "a name of up to 253 characters without spaces"},
	{key: berth.AnnotationNodeLocal, apply: (*Reading).setNodeLocal, wanted: `"true" or "false"`},
}

func (r *Reading) applyAnnotations(class *storagev1.StorageClass) {
	for _, a := range annotations {
		value, isSet := class.Annotations[a.key]
		if !isSet {
			continue
		}
		isValid := a.apply(r, value)
		if isValid {
			r.Annotated = append(r.Annotated, a.key)
			continue
		}
		r.Faults = append(r.Faults, Fault{
			Problem: fmt.Sprintf("storage class %s: annotation %s is %.64q", class.Name, a.key, value),
			Remedy:  "set it to " + a.wanted + ", or remove it",
		})
	}
}

func (r *Reading) setCapacity(value string) bool {
	if !slices.Contains([]Capacity{Sum, Each, Ignore}, Capacity(value)) {
		return false
	}
	r.Capacity = Capacity(value)
	return true
}

var poolName = regexp.MustCompile(`^[[:graph:]]{1,253}$`)

func (r *Reading) setPool(value string) bool {
	if !poolName.MatchString(value) {
		return false
	}
	r.Pool = value
	r.Bare = ""
	return true
}

func (r *Reading) setNodeLocal(value string) bool {
	switch value {
	case "true":
		r.Volumes = Node
	case "false":
		r.Volumes = Network
	default:
		return false
	}
	return true
}
