package move

import (
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
)

const (
	// AnnotationMark on a claim names the MemberMove that is about to delete it. The scheduler places no pod that mounts it.
	// Otherwise the evicted pod's replacement would take the claim at once, and lose it at some later restart.
	AnnotationMark = "berth.dev/moving"

	// AnnotationHistory on a claim lists the MemberMoves that its member has been through, latest last. It is handed on to
	// each successor, so that a move which is applied again, or restored from a backup, is known to be done.
	AnnotationHistory = "berth.dev/moved-by"
	// longestHistory is how many moves that lists.
	longestHistory = 100

	// AnnotationBound on a MemberMove repeats the UIDs of status.claims, since a backup is restored without the status.
	AnnotationBound = "berth.dev/claims"
)

// MarkOn returns the name of the MemberMove that has marked a claim, or "".
func MarkOn(claim *v1.PersistentVolumeClaim) string { return claim.Annotations[AnnotationMark] }

// HistoryOf returns the names of the moves that some claims' member has been through.
func HistoryOf(claims ...*v1.PersistentVolumeClaim) []string {
	var names []string
	for _, claim := range claims {
		names = append(names, strings.Fields(claim.Annotations[AnnotationHistory])...)
	}
	return distinct(names)
}

// History returns the value of AnnotationHistory for the names of some moves.
func History(names []string) string {
	names = distinct(names)
	return strings.Join(names[max(len(names)-longestHistory, 0):], " ")
}

func distinct(names []string) []string {
	var once []string
	for _, name := range names[max(len(names)-10*longestHistory, 0):] {
		if !slices.Contains(once, name) {
			once = append(once, name)
		}
	}
	return once
}
