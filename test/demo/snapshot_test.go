package main

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
)

func TestShortenKeepsWhatConcernsTheTrial(t *testing.T) {
	s := &snapshot{namespace: "disks-berth"}
	for message, want := range map[string]string{
		"0/36 nodes are available: 3 Insufficient cpu, 33 node(s) didn't match Pod's node affinity/selector. " +
			"no new claims to deallocate, preemption: 0/36 nodes are available: 3 No victims.": "3 Insufficient cpu",
		"0/36 nodes are available: 35 node(s) didn't satisfy plugin(s) [BerthPlacement], " +
			"node disks-berth-a1 is full.": "node a1 is full",
	} {
		if got := s.shorten(message); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestRepeatedFailuresAreAllCounted(t *testing.T) {
	s := &snapshot{failures: []corev1.Event{{Count: 3}, {Count: 1}, {}}}
	if got := s.outcome().failedVolumes; got != 5 {
		t.Errorf("got %d failures, want 5", got)
	}
}
