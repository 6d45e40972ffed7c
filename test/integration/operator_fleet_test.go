package integration

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestFirstMembersAreSpreadOverTheFleet(t *testing.T) {
	const groups = 30
	w := newWorld(t)
	w.addZones(zones{"a": 2, "b": 2, "c": 2})
	for i := range groups {
		w.statefulSet(ordinal("db", i), 2)
	}
	var firsts []*corev1.Pod
	for i := range groups {
		members := w.awaitRunning(ordinal("db", i), 2)
		w.wantSpread(members, byZone, 1, 1)
		firsts = append(firsts, members[0])
	}
	w.wantSpread(firsts, byZone, 10, 10, 10)
	w.wantSpread(firsts, byNode, 5, 5, 5, 5, 5, 5)
}

func TestOwnRuleThatKeepsAMemberFromItsDataIsNamed(t *testing.T) {
	t.Parallel()
	siblings := &metav1.LabelSelector{MatchLabels: map[string]string{"app": "db"}}
	for field, rule := range map[string]option{
		"topologySpreadConstraints": func(l *workload) {
			l.Spec.TopologySpreadConstraints = []corev1.TopologySpreadConstraint{{
				MaxSkew: 1, TopologyKey: corev1.LabelTopologyZone, WhenUnsatisfiable: corev1.DoNotSchedule,
				LabelSelector: siblings,
			}}
		},
		"podAntiAffinity": func(l *workload) {
			l.Spec.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{
				RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{{
					TopologyKey: corev1.LabelTopologyZone, LabelSelector: siblings,
				}},
			}}
		},
	} {
		for _, kind := range []string{local, zonal} {
			t.Run(field+"/"+kind, func(t *testing.T) {
				w := newWorld(t)
				w.addZones(zones{"a": 2, "b": 1})
				w.addData("db", kind, "a1", "a2")
				w.statefulSet("db", 2, class(kind), rule)

				w.awaitRefused("db-1", "data-db-1")
				w.awaitWarning("db-1", "KeptFromData", field, "data-db-1")
			})
		}
	}
}
