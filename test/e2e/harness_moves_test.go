package e2e

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"berth.dev/berth/internal/model/move"
	"berth.dev/berth/test/lab/image"
)

var acknowledgement = regexp.MustCompile(`(?m)^acknowledged (\d+)$`)

// enableMoves turns moves on until the test ends.
func (s *site) enableMoves() {
	s.t.Helper()
	s.reinstallBerthAfterwards()
	s.t.Cleanup(s.freeKeptVolumes)
	s.reader(nil).types("adopt-a-fleet.md", "helm upgrade", `Release "berth" has been upgraded`)
	s.awaitWholeCluster()
}

// freeKeptVolumes is for the end of a test. They would outlast its namespace.
func (s *site) freeKeptVolumes() {
	ctx := context.WithoutCancel(s.ctx)
	kept, err := s.Kubectl(ctx, "get", "persistentvolumes", "--selector="+move.LabelKeptFor+"="+s.namespace, "--output=name")
	s.must(err)
	for volume := range strings.FieldsSeq(kept) {
		_, err := s.Kubectl(ctx, "patch", volume, `--patch={"spec": {"persistentVolumeReclaimPolicy": "Delete"}}`)
		s.must(err)
	}
}

// evenOutZones gives each of the lab's zones two nodes until the test ends, so that one of each can be replaced by the other.
func (s *site) evenOutZones() {
	s.t.Helper()
	s.needOwnLab("gives a node another zone")
	s.t.Cleanup(func() {
		_, err := s.Kubectl(context.WithoutCancel(s.ctx), "label", "node", "a-3", "--overwrite", corev1.LabelTopologyZone+"=a")
		s.must(err)
	})
	s.kubectl("label", "node", "a-3", "--overwrite", corev1.LabelTopologyZone+"=c")
	s.nodes["a-3"].Labels[corev1.LabelTopologyZone] = "c"
	s.zones = map[string][]string{"a": {"a-1", "a-2"}, "b": {"b-1", "b-2"}, "c": {"c-1", "a-3"}}
}

// nodesBut returns the names of all nodes but some.
func (s *site) nodesBut(names ...string) []string {
	return sets.List(sets.KeySet(s.nodes).Delete(names...))
}

// volumesOf returns the names of the volumes of the claims that a selector matches.
func (s *site) volumesOf(selector string) []string {
	s.t.Helper()
	return strings.Fields(s.kubectl("get", "persistentvolumeclaims", "--selector="+selector, "--output=jsonpath={.items[*].spec.volumeName}"))
}

// wantKept checks that volumes have lost their claims, and are kept all the same.
func (s *site) wantKept(volumes ...string) {
	s.t.Helper()
	if len(volumes) == 0 {
		s.t.Fatal("no volume is to be kept")
	}
	for _, name := range volumes {
		s.await("volume "+name+" is kept", func() error {
			pv, err := s.Client.CoreV1().PersistentVolumes().Get(s.ctx, name, metav1.GetOptions{})
			s.must(err)
			const summary = "%s, %s, for %q"
			got := fmt.Sprintf(summary, pv.Status.Phase, pv.Spec.PersistentVolumeReclaimPolicy, pv.Labels[move.LabelKeptFor])
			want := fmt.Sprintf(summary, corev1.VolumeReleased, corev1.PersistentVolumeReclaimRetain, s.namespace)
			if got != want {
				return fmt.Errorf("it is %s, want %s", got, want)
			}
			return nil
		})
	}
}

// moveOf returns the name of the one MemberMove of a pod that is in a phase, once there is one.
func (s *site) moveOf(pod, phase string) (name string) {
	s.t.Helper()
	const columns = `{range .items[*]}{.spec.pod} {.status.phase} {.metadata.name} {.status.conditions[*].message}{"\n"}{end}`
	s.await(fmt.Sprintf("a move of %s is %s", pod, phase), func() error {
		moves := s.kubectl("get", "membermoves", "--output=jsonpath="+columns)
		for line := range strings.Lines(moves) {
			if rest, found := strings.CutPrefix(line, pod+" "+phase+" "); found {
				name = strings.Fields(rest)[0]
				return nil
			}
		}
		return fmt.Errorf("the moves are:\n%s", moves)
	})
	return name
}

// startWriter has a pod on a node write to the database until the test ends.
func (p *postgres) startWriter(s *site, node string) {
	s.t.Helper()
	s.apply("writer.yaml", values{"Node": node, "Image": cmp.Or(*postgresImage, image.PostgreSQL.Reference(*registry))})
	s.await("the writer runs", func() error {
		_, err := s.Kubectl(s.ctx, "logs", "--namespace="+s.namespace, "writer")
		return err
	})
	p.wantEveryRow(s)
}

// written returns the rows that the writer has had acknowledged.
func (*postgres) written(s *site) sets.Set[string] {
	s.t.Helper()
	rows := sets.New[string]()
	for _, match := range acknowledgement.FindAllStringSubmatch(s.kubectl("logs", "writer"), -1) {
		rows.Insert(match[1])
	}
	return rows
}

// wantEveryRow waits until the writer has had one more row acknowledged, and checks that every instance has all of its rows.
func (p *postgres) wantEveryRow(s *site) {
	s.t.Helper()
	before := len(p.written(s))
	var rows sets.Set[string]
	s.await("the writer has a row acknowledged", func() error {
		rows = p.written(s)
		if len(rows) == before {
			return fmt.Errorf("it still has %d", before)
		}
		return nil
	})
	for _, pod := range s.awaitReady(instancePods, p.instances) {
		s.await(pod.Name+" has every acknowledged row", func() error {
			out, err := p.queryIn(s, pod.Name, "app", "SELECT n FROM written")
			if err != nil {
				return err
			}
			missing := rows.Difference(sets.New(strings.Fields(out)...))
			if len(missing) > 0 {
				return fmt.Errorf("it lacks %v", slices.Sorted(maps.Keys(missing)))
			}
			return nil
		})
	}
	s.t.Logf("Every instance has the %d rows that were acknowledged.", len(rows))
}
