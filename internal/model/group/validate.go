package group

import (
	"fmt"
	"strconv"
	"strings"

	v1 "k8s.io/api/core/v1"

	"berth.dev/berth/internal/model/refusal"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// declaredSize returns the size that a pod's annotation declares, or 0.
func declaredSize(pod *v1.Pod) (int, error) {
	text, ok := pod.Annotations[berth.AnnotationMembers]
	if !ok {
		return 0, nil
	}
	size, err := strconv.Atoi(strings.TrimSpace(text))
	if err != nil || size < 1 || size > MaxMembers {
		return 0, refusal.InvalidInput{
			Problem: fmt.Sprintf("annotation %s of pod %s is %.40q", berth.AnnotationMembers, pod.Name, text),
			Remedy:  fmt.Sprintf("set it to a whole number from 1 to %d, or remove it", MaxMembers),
		}
	}
	return size, nil
}

// Validate checks the labels and annotations that Berth reads from a pod. Those of other pods are ignored where they
// are malformed.
func Validate(pod *v1.Pod) error {
	for _, key := range []string{berth.LabelGroup, berth.LabelMember} {
		if value, ok := pod.Labels[key]; ok && value == "" {
			return refusal.InvalidInput{
				Problem: fmt.Sprintf("label %s of pod %s is empty", key, pod.Name),
				Remedy:  "give it a name, or remove it",
			}
		}
	}
	value, annotated := pod.Annotations[berth.AnnotationRetiring]
	if annotated && value != "true" && value != "false" {
		return refusal.InvalidInput{
			Problem: fmt.Sprintf("annotation %s of pod %s is %.40q", berth.AnnotationRetiring, pod.Name, value),
			Remedy:  `set it to "true" or "false", or remove it`,
		}
	}
	_, err := declaredSize(pod)
	return err
}
