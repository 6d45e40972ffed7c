package e2e

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	volumehelper "k8s.io/component-helpers/storage/volume"

	"berth.dev/berth/test/internal/observe"
	"berth.dev/berth/test/lab/image"
)

const (
	burstDatabases = 6
	// memberGi is the sum of the claims in database.yaml.
	memberGi, claimsPerMember = 10, 2
)

func TestABurstFillsTheDisksExactlyThoughTheLeaderIsKilled(t *testing.T) {
	s := newSite(t)
	s.needThreeZones()
	// Each zone has room for one member of each database, and not a byte more.
	sizes := map[string]string{}
	for _, nodes := range s.zones {
		for i, node := range nodes {
			members := (burstDatabases + i) / len(nodes)
			sizes[node] = fmt.Sprint(members*memberGi, "Gi")
		}
	}
	s.addDisks("0", sizes)

	var manifest []byte
	for i := range burstDatabases {
		order := []string{"Parallel", "OrderedReady"}[i%2]
		with := values{"Name": fmt.Sprint("db", i), "Order": order, "Scheduler": "berth", "Image": image.Idle.Reference(*registry)}
		manifest = fmt.Appendf(manifest, "---\n%s", s.render("database.yaml", with))
	}
	firstLeader, killLeader := s.leaderKiller()
	bounded := metav1.ListOptions{TimeoutSeconds: new(int64(patience.Seconds()))}
	claims, err := s.Client.CoreV1().PersistentVolumeClaims(s.namespace).Watch(s.ctx, bounded)
	s.must(err)
	defer claims.Stop()
	s.must(s.Apply(s.ctx, s.namespace, manifest))

	// The leader dies with volumes in flight, and no published figure shows them yet.
	for event := range claims.ResultChan() {
		if claim, ok := event.Object.(*corev1.PersistentVolumeClaim); ok && claim.Annotations[volumehelper.AnnSelectedNode] != "" {
			break
		}
	}
	killLeader()
	asked := volumesAskedFor(s)
	bound := len(observe.Only(s.pods(""), observe.IsBound))
	t.Logf("The leader died having asked for %d of %d volumes, and bound %d pods.", asked, burstDatabases*3*claimsPerMember, bound)
	if asked == 0 || bound == burstDatabases*3 {
		t.Fatal("that was not the middle of the burst")
	}

	for i := range burstDatabases {
		s.wantSpread(s.awaitReady(fmt.Sprint("app=db", i), 3), 1, 1, 1)
	}
	if s.awaitLeader() == firstLeader {
		t.Errorf("%s still leads", firstLeader)
	}
	s.await("the provisioners have told of every volume", func() error {
		return wantCount("events", len(claimsWithEvent(s, "ProvisioningSucceeded")), burstDatabases*3*claimsPerMember)
	})
	for _, failure := range s.events("ProvisioningFailed") {
		t.Errorf("claim %s: %s", failure.InvolvedObject.Name, failure.Message)
	}
	s.await("every disk is full", func() error {
		for _, figure := range s.capacities() {
			if !figure.Capacity.IsZero() {
				return fmt.Errorf("%s has %s free", figure.NodeTopology.MatchLabels, figure.Capacity)
			}
		}
		return nil
	})
}

func volumesAskedFor(s *site) (count int) {
	s.t.Helper()
	claims, err := s.Client.CoreV1().PersistentVolumeClaims(s.namespace).List(s.ctx, metav1.ListOptions{})
	s.must(err)
	for _, claim := range claims.Items {
		if claim.Annotations[volumehelper.AnnSelectedNode] != "" {
			count++
		}
	}
	return count
}

func claimsWithEvent(s *site, reason string) map[string]bool {
	s.t.Helper()
	names := map[string]bool{}
	for _, event := range s.events(reason) {
		names[event.InvolvedObject.Name] = true
	}
	return names
}
