package group_test

import "testing"

func TestAPrimaryIsKnownByItsPodsLabels(t *testing.T) {
	for _, c := range []struct {
		name, template, pod string
		// replicas is 0 for a pod of no StatefulSet.
		replicas int32
		want     bool
	}{
		{name: "no label", replicas: 3},
		{name: "an operator's label", pod: cnpg("db-0") + " cnpg.io/instanceRole=primary", want: true},
		{name: "an operator's replica", pod: cnpg("db-0") + " cnpg.io/instanceRole=replica"},
		{name: "Patroni's leader", replicas: 3, pod: "role=primary", want: true},
		{name: "an older Patroni's leader", replicas: 3, pod: "role=master", want: true},
		{name: "Patroni's replica", replicas: 3, pod: "role=replica"},
		{name: "a leader without a set", pod: inGroup + "role=master", want: true},
		{name: "a role that every pod of the set has", replicas: 2, template: "role=master", pod: "role=master"},
		{name: "a set that is only the master", replicas: 1, template: "role=master", pod: "role=master", want: true},
		{name: "a pod that began as a replica, and was promoted", replicas: 3, template: "role=replica", pod: "role=master", want: true},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := newStore(t)
			pod := s.pod("db-0", c.pod, "data-db-0")
			if c.replicas > 0 {
				pod = s.podOf(s.set("db", c.template, c.replicas), "0")
				pod.Labels = meta("", c.pod).Labels
			}
			s.data("data-db-0", "", "n0000")

			member := s.resolve(pod).Subject

			if got := s.RunsPrimary(member); got != c.want {
				t.Errorf("got %t, want %t", got, c.want)
			}
			member.Pod = nil
			if s.RunsPrimary(member) {
				t.Error("it runs a primary without a pod")
			}
		})
	}
}
