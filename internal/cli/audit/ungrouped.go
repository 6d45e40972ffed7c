package audit

import (
	"cmp"
	"io"
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"berth.dev/berth/internal/cli/output"
	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/text"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// mostUngroupedShown bounds the warnings. The report has every pod.
const mostUngroupedShown = 10

// Ungrouped is a pod for Berth that has a claim and no group.
type Ungrouped struct {
	Namespace string `json:"namespace"`
	Pod       string `json:"pod"`
	// Reason is for people.
	Reason string `json:"reason"`
}

// ungrouped returns, in order, those of the pods that the options keep.
func ungrouped(pods []*v1.Pod, index *group.Index, options Options) []Ungrouped {
	serves := options.Serves
	if serves == nil {
		serves = func(scheduler string) bool { return scheduler == berth.SchedulerName }
	}
	var found []Ungrouped
	for _, pod := range pods {
		inNamespace := options.Namespace == "" || pod.Namespace == options.Namespace
		isSelected := options.Selector == nil || options.Selector.Matches(labels.Set(pod.Labels))
		if !inNamespace || !isSelected || !serves(pod.Spec.SchedulerName) || group.Finished(pod) {
			continue
		}
		if finding := index.Ungrouped(pod); finding != "" {
			found = append(found, Ungrouped{Namespace: pod.Namespace, Pod: pod.Name, Reason: "it " + finding})
		}
	}
	slices.SortFunc(found, func(a, b Ungrouped) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Pod, b.Pod))
	})
	return found
}

func warnOfUngrouped(w io.Writer, pods []Ungrouped) {
	for _, pod := range pods[:min(len(pods), mostUngroupedShown)] {
		output.Warn(w, "no verdict covers pod %s/%s: %s.", pod.Namespace, pod.Pod, pod.Reason)
	}
	if more := len(pods) - mostUngroupedShown; more > 0 {
		output.Warn(w, "the same holds for %s; -o yaml lists them.", text.Count(more, "more pod"))
	}
}
