package recognise_test

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestWhichPodsServeNoCopy(t *testing.T) {
	ownedBy := func(apiVersion, kind string) []metav1.OwnerReference {
		return []metav1.OwnerReference{{APIVersion: apiVersion, Kind: kind, Controller: new(true)}}
	}
	set := compile(t, "")
	for name, tc := range map[string]struct {
		labels string
		owners []metav1.OwnerReference
		want   bool
	}{
		"an instance":                       {labels: "cnpg.io/cluster=db"},
		"its operator's bootstrap pod":      {labels: "cnpg.io/cluster=db cnpg.io/jobRole=join", want: true},
		"that label on a stranger":          {labels: "cnpg.io/jobRole=join"},
		"a Job's pod, by its label":         {labels: "batch.kubernetes.io/job-name=restore", want: true},
		"a Job's pod, by its owner":         {owners: ownedBy("batch/v1", "Job"), want: true},
		"the pod of another project's Jobs": {owners: ownedBy("example.com/v1", "Job")},
	} {
		t.Run(name, func(t *testing.T) {
			if got := set.Bootstraps(&metav1.ObjectMeta{Labels: parseLabels(tc.labels), OwnerReferences: tc.owners}); got != tc.want {
				t.Errorf("got %t, want %t", got, tc.want)
			}
		})
	}
}

func TestAClaimIsUnfilledOnlyWhileItsOperatorSaysSo(t *testing.T) {
	set := compile(t, "")
	for annotations, want := range map[string]bool{"cnpg.io/pvcStatus=initializing": true, "cnpg.io/pvcStatus=ready": false, "": false} {
		if got := set.Unfilled(&metav1.ObjectMeta{Annotations: parseLabels(annotations)}); got != want {
			t.Errorf("with %q: got %t, want %t", annotations, got, want)
		}
	}
}
