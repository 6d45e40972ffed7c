package explain_test

import (
	"fmt"
	"strings"
	"testing"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/storage/volume"

	"berth.dev/berth/internal/cli/explain"
	"berth.dev/berth/internal/fixture"
	"berth.dev/berth/internal/source/snapshot"
)

func (s *scene) useDriver(name string, parameters map[string]string) {
	s.Classes[0].Provisioner, s.Classes[0].Parameters = name, parameters
	s.Drivers[0].Name = name
}

func TestAdviceAllowsForHowADriverBehaves(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		arrange     func(*scene)
		want, never []string
	}{
		"the source of its clone is on a full node": {
			arrange: func(s *scene) {
				s.useDriver("topolvm.io", nil)
				s.member(-1, -1)
				source := s.Claims[0].DeepCopy()
				source.Name, source.Status.Phase = "source", v1.ClaimBound
				s.Volumes, s.Claims = append(s.Volumes, fixture.Bind(source, fixture.NodeName(0))), append(s.Claims, source)
				s.Claims[0].Spec.DataSource = &v1.TypedLocalObjectReference{Kind: "PersistentVolumeClaim", Name: source.Name}
				s.occupy(0, "3")
			},
			want:  []string{"on node n0000, free 2 cpu"},
			never: []string{"add a node", "add room"},
		},
		"its volume follows it, and only a small disk is left": {
			arrange: func(s *scene) {
				s.useDriver("driver.longhorn.io", map[string]string{"numberOfReplicas": "1"})
				s.member(-1, 0)
				s.subject.CreationTimestamp = metav1.Now()
				s.Claims[0].Status.Phase = v1.ClaimBound
				s.Claims[0].Annotations = map[string]string{volume.AnnSelectedNode: fixture.NodeName(0)}
				s.Volumes[0].Spec.NodeAffinity, s.Volumes[0].Spec.CSI = nil, &v1.CSIPersistentVolumeSource{Driver: s.Drivers[0].Name}
				s.Capacities[1].Capacity = new(resource.MustParse("4Gi"))
				cordon(s.Nodes[0])
			},
			want:  []string{"10Gi needed, 4Gi", "its data is rebuilt", "kubectl uncordon n0000"},
			never: []string{"delete"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := &scene{Snapshot: &snapshot.Snapshot{Nodes: fixture.Nodes("a", "a")}}
			s.Classes, s.Drivers, s.Capacities = fixture.LocalDisks(s.Nodes, "100Gi")
			s.StatefulSets = append(s.StatefulSets, fixture.StatefulSet("db", 1, "3", "10Gi"))
			c.arrange(s)
			e, err := explain.Pod(t.Context(), s.Snapshot, defaultProfiles(), s.subject)
			if err != nil {
				t.Fatal(err)
			}
			e.Fixes = nil
			got := fmt.Sprintf("%+v", e)
			t.Log(got)
			for _, phrase := range c.want {
				if !strings.Contains(got, phrase) {
					t.Errorf("want %q", phrase)
				}
			}
			for _, phrase := range c.never {
				if strings.Contains(got, phrase) {
					t.Errorf("want no %q", phrase)
				}
			}
		})
	}
}
