package main

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/yaml"
)

// scheduler is one side of the comparison.
type scheduler struct {
	name, title string
	// adapt turns an example into the manifest that this scheduler's user would write.
	adapt func(manifest []byte) ([]byte, error)
}

var schedulers = []scheduler{
	{name: "stock", title: "Stock", adapt: forStock},
	{name: "berth", title: "Berth", adapt: func(manifest []byte) ([]byte, error) { return manifest, nil }},
}

// forStock hands a manifest's workloads to the default scheduler, and gives its databases hand-written rules.
func forStock(manifest []byte) ([]byte, error) {
	var adapted []byte
	documents := utilyaml.NewYAMLReader(bufio.NewReader(bytes.NewReader(manifest)))
	for {
		document, err := documents.Read()
		if errors.Is(err, io.EOF) {
			return adapted, nil
		}
		if err != nil {
			return nil, err
		}
		object, kind, err := scheme.Codecs.UniversalDeserializer().Decode(document, nil, nil)
		if err != nil {
			return nil, err
		}
		switch workload := object.(type) {
		case *appsv1.StatefulSet:
			workload.Spec.Template.Spec.SchedulerName = corev1.DefaultSchedulerName
			addRules(&workload.Spec.Template.Spec, workload.Spec.Selector)
		case *appsv1.Deployment:
			workload.Spec.Template.Spec.SchedulerName = corev1.DefaultSchedulerName
		default:
			return nil, fmt.Errorf("cannot hand a %s to the stock scheduler", kind.Kind)
		}
		document, err = yaml.Marshal(object)
		if err != nil {
			return nil, err
		}
		adapted = fmt.Appendf(adapted, "---\n%s", document)
	}
}

// addRules requires one member a host, and an even spread over zones.
func addRules(pod *corev1.PodSpec, members *metav1.LabelSelector) {
	pod.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{
		RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{
			{LabelSelector: members, TopologyKey: corev1.LabelHostname},
		},
	}}
	pod.TopologySpreadConstraints = []corev1.TopologySpreadConstraint{{
		LabelSelector:     members,
		TopologyKey:       corev1.LabelTopologyZone,
		MaxSkew:           1,
		WhenUnsatisfiable: corev1.DoNotSchedule,
	}}
}
