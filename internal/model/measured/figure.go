package measured

import (
	"strings"

	v1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"

	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// Agent identifies the agent of one node, across its pods.
type Agent struct{ Namespace, Node string }

// AgentIn returns the agent that a pod runs, if it is one of the chart's DaemonSet. The pod may be nil.
//
// Anybody can give a pod these labels. It speaks only for the figures in its own namespace.
func AgentIn(pod *v1.Pod) (agent Agent, isAgent bool) {
	if pod == nil || pod.Labels["app.kubernetes.io/component"] != "agent" || pod.Labels["app.kubernetes.io/name"] != "berth" {
		return Agent{}, false
	}
	return Agent{Namespace: pod.Namespace, Node: pod.Spec.NodeName}, true
}

// Vouches reports whether an agent's pod is keeping its figures current.
func Vouches(pod *v1.Pod) bool { return pod.DeletionTimestamp == nil && podutil.IsPodReady(pod) }

// Figure is what one agent says of one class.
type Figure struct {
	Agent
	// Hostname is the node's label of that name.
	Hostname string
	Class    string
	// Promisable and Claimed are as in Disk.
	Promisable, Claimed int64
	// SharesWith are the other classes on the same file system, in order.
	SharesWith []string
	// Problem, if set, is why the class cannot be measured. Promisable is then zero.
	Problem string
}

// IsFigure reports whether an agent has published an object.
func IsFigure(object *storagev1.CSIStorageCapacity) bool {
	return object.Labels[berth.LabelMeasuredOn] != ""
}

// FigureIn reads an object. It returns nil if no agent has published it.
func FigureIn(object *storagev1.CSIStorageCapacity) *Figure {
	if !IsFigure(object) {
		return nil
	}
	figure := &Figure{
		Agent:      Agent{Namespace: object.Namespace, Node: object.Annotations[berth.AnnotationNode]},
		Hostname:   object.Labels[berth.LabelMeasuredOn],
		Class:      object.StorageClassName,
		SharesWith: strings.FieldsFunc(object.Annotations[berth.AnnotationSharesWith], func(r rune) bool { return r == ',' }),
		Problem:    object.Annotations[berth.AnnotationProblem],
	}
	if object.Capacity != nil {
		figure.Promisable = object.Capacity.Value()
	}
	claimed, _ := resource.ParseQuantity(object.Annotations[berth.AnnotationClaimed]) // The agent mends one that reads as zero.
	figure.Claimed = claimed.Value()
	return figure
}

// WriteTo makes an object say what the figure does. It leaves others' labels and annotations alone.
func (f *Figure) WriteTo(object *storagev1.CSIStorageCapacity) {
	object.Namespace = f.Namespace
	object.StorageClassName = f.Class
	object.NodeTopology = &metav1.LabelSelector{MatchLabels: map[string]string{v1.LabelHostname: f.Hostname}}
	object.Capacity = resource.NewQuantity(f.Promisable, resource.BinarySI)
	metav1.SetMetaDataLabel(&object.ObjectMeta, berth.LabelMeasuredOn, f.Hostname)
	for key, value := range map[string]string{
		berth.AnnotationNode:       f.Node,
		berth.AnnotationClaimed:    resource.NewQuantity(f.Claimed, resource.BinarySI).String(),
		berth.AnnotationSharesWith: strings.Join(f.SharesWith, ","),
		berth.AnnotationProblem:    f.Problem,
	} {
		delete(object.Annotations, key)
		if value != "" {
			metav1.SetMetaDataAnnotation(&object.ObjectMeta, key, value)
		}
	}
}
