package state

import (
	"testing"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/storage/volume"

	"berth.dev/berth/internal/fixture"
)

// The tests in pkg/plugins take these handlers through a running scheduler.

func TestWhichChangesOfAPodMarkItsDatabase(t *testing.T) {
	t.Parallel()
	for change, c := range map[string]struct {
		edit     func(*v1.Pod)
		wantMark bool
	}{
		"its status":    {edit: func(pod *v1.Pod) { pod.Status.Phase = v1.PodRunning }},
		"its binding":   {edit: func(pod *v1.Pod) { pod.Spec.NodeName = "n1" }, wantMark: true},
		"its spec":      {edit: func(pod *v1.Pod) { pod.Generation++ }, wantMark: true},
		"its deletion":  {edit: func(pod *v1.Pod) { pod.DeletionTimestamp = new(metav1.Now()) }, wantMark: true},
		"a label":       {edit: func(pod *v1.Pod) { pod.Labels = map[string]string{"a": "b"} }, wantMark: true},
		"an annotation": {edit: func(pod *v1.Pod) { pod.Annotations = map[string]string{"a": "b"} }, wantMark: true},
	} {
		before := fixture.Pod("db-0", "1")
		after := before.DeepCopy()
		c.edit(after)
		if marks := !onlyStatusChanged(before, after); marks != c.wantMark {
			t.Errorf("%s: marks = %t", change, marks)
		}
	}
}

func TestOnlyAClaimThatLosesItsSelectedNodeHasFailed(t *testing.T) {
	t.Parallel()
	unplaced := &v1.PersistentVolumeClaim{}
	selected := &v1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{volume.AnnSelectedNode: "n1"}}}
	bound := &v1.PersistentVolumeClaim{Spec: v1.PersistentVolumeClaimSpec{VolumeName: "pv"}}
	for change, c := range map[string]struct {
		before, after *v1.PersistentVolumeClaim
		want          bool
	}{
		"it is handed back":       {before: selected, after: unplaced, want: true},
		"it gets its node":        {before: unplaced, after: selected},
		"it gets its volume":      {before: selected, after: bound},
		"it has never had a node": {before: unplaced, after: unplaced},
	} {
		if got := handedBack(c.before, c.after); got != c.want {
			t.Errorf("%s: handedBack = %t", change, got)
		}
	}
}
