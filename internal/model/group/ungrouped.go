package group

import (
	v1 "k8s.io/api/core/v1"

	"berth.dev/berth/internal/model/recognise"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// Ungrouped says that a pod has a claim and no group, and what to do about it. It returns "" for a member, for a pod whose data
// ends with it, and for one that only visits members' claims, as a backup's does.
func (x *Index) Ungrouped(pod *v1.Pod) string {
	if _, isMember := x.Identify(pod); isMember {
		return ""
	}
	for _, name := range LastingClaimNames(pod) {
		if claim := x.Claim(pod.Namespace, name); claim != nil && isBound(claim) && len(x.DatabasesOf(claim)) > 0 {
			continue
		}
		fact := "has the claim " + name + " and is in no group"
		if _, role := x.Recognisers.Pod(pod.Name, pod.Labels); role == recognise.LookAlike {
			fact += " (its operator's labels say that it holds no copy)"
		}
		return fact + ", so nothing keeps it apart from other copies of its data; if there are any, give their pods one label " + berth.LabelGroup
	}
	return ""
}
