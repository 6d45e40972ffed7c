package e2e

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"berth.dev/berth/test/internal/observe"
	"berth.dev/berth/test/lab"
)

// Each node has a disk of 200Mi, of which 30Mi are the reserve. A member takes 50Mi. So three databases fit, and 20Mi are left.
// A fourth would fit the disk only by taking the reserve, and a fifth not at all.
const (
	diskMiB         = 200
	dataMiB, walMiB = 40, 10
	fitting, tried  = 3, 5
)

func TestAgentKeepsLocalPathFromFillingTheDisks(t *testing.T) {
	s := newSite(t)
	if ownLab == nil || !*forAgent {
		t.Skip("It needs a lab of its own, which make e2e-agent starts.")
	}
	s.installLocalPath()
	s.run("without the agent the size is unknown", followEnablingTheAgent)
	s.run("a burst fills the disks and no more", burstOntoSmallDisks)
	s.run("the next starts once room is freed", freeRoomForOne)
	s.run("what others write is not promised", writeBesideTheVolumes)
	s.run("a frozen agent's figure is not gone by", freezeAnAgent)
	s.run("volumes that are closed count twice, unless it may read them", closeTheVolumes)
	s.run("figures go with their node, and with the agent", removeNodeAndAgent)
}

func (s *site) nodeNames() []string { return slices.Sorted(maps.Keys(s.nodes)) }

func followEnablingTheAgent(s *site) {
	r := s.reader(nil)
	r.types("measure-disks.md", "grep capacity", "the size of the disk is unknown")
	r.types("measure-disks.md", "pod-security.kubernetes.io/enforce")
	r.types("measure-disks.md", "agent.enabled=true")

	// The disks are mounted under agents that already run.
	for node := range s.nodes {
		s.runOn(node, "mount", "--mkdir", "-t", "tmpfs", "-o", fmt.Sprintf("size=%dm,mode=755", diskMiB), "disk", volumesDirectory)
	}
	s.awaitFigures("170Mi", s.nodeNames()...)
	r.retypes("measure-disks.md", "grep local-path", "summed against what berth-agent measures")
}

func burstOntoSmallDisks(s *site) {
	var manifest []byte
	for i := range tried {
		order := []string{"Parallel", "OrderedReady"}[i%2]
		manifest = fmt.Appendf(manifest, "---\n%s", s.fillingDatabase(fmt.Sprint("db", i), order, dataMiB, walMiB))
	}
	s.must(s.Apply(s.ctx, s.namespace, manifest))
	_, waiting := awaitFullDisks(s, tried)
	for _, name := range waiting {
		s.awaitEvent("FailedScheduling", name, "50Mi needed, 20Mi at best")
	}
	s.reader(nil).types("measure-disks.md", "kubectl berth capacity", "local-path")
	s.reader(nil).types("measure-disks.md", "get csistoragecapacities", "150Mi")
}

// awaitFullDisks waits until as many databases as fit have written all that they claim. It checks that the others have no volume.
func awaitFullDisks(s *site, databases int) (running, waiting []string) {
	s.t.Helper()
	s.await("the databases that fit are ready, and the others are refused", func() error {
		running, waiting = nil, nil
		for i := range tried {
			name := fmt.Sprint("db", i)
			pods := s.pods("app=" + name)
			switch {
			case len(observe.Only(pods, observe.IsReady)) == 3:
				running = append(running, name)
			case len(pods) > 0 && len(observe.Only(pods, observe.IsRefused)) == len(pods):
				waiting = append(waiting, name)
			}
		}
		if len(running) != fitting || len(waiting) != databases-fitting {
			return fmt.Errorf("%v are ready, and %v wait", running, waiting)
		}
		return wantCount("claims with a node", volumesAskedFor(s), fitting*3*claimsPerMember)
	})
	for _, name := range running {
		s.wantSpread(s.pods("app="+name), 1, 1, 1)
	}
	s.awaitFigures("20Mi", s.nodeNames()...)
	for node := range s.nodes {
		s.must(wantCount("MiB free on "+node, s.freeMiB(node), diskMiB-fitting*(dataMiB+walMiB)))
	}
	return running, waiting
}

func freeRoomForOne(s *site) {
	running, _ := awaitFullDisks(s, tried)
	s.kubectl("delete", "statefulset", running[0], "--cascade=foreground")
	_, waiting := awaitFullDisks(s, tried-1)
	s.kubectl("delete", "statefulset", waiting[0], "--cascade=foreground")
}

// writeBesideTheVolumes also shows that an agent writes nothing while its disk stays as it is: each change takes a round.
func writeBesideTheVolumes(s *site) {
	before := s.agentFigures()["b-1"]
	const file = volumesDirectory + "/somebody-elses"
	s.runOn("a-1", "dd", "if=/dev/zero", "of="+file, "bs=1M", "count=15")
	s.awaitFigures("5Mi", "a-1")
	s.runOn("a-1", "rm", file)
	s.awaitFigures("20Mi", "a-1")
	if after := s.agentFigures()["b-1"]; after.ResourceVersion != before.ResourceVersion {
		s.t.Errorf("a figure was written for no change:\n%v\n%v", before, after)
	}
}

func freezeAnAgent(s *site) {
	const node = "a-1"
	agent := s.agentOn(node)
	signal := func(name string) {
		s.must(ownLab.SignalContainer(s.ctx, node, agent.Status.ContainerStatuses[0].ContainerID, name))
	}
	signal("SIGSTOP")
	s.kubectl("wait", "--namespace="+lab.BerthNamespace, "--for=condition=Ready=false", "--timeout="+patience.String(), "pod/"+agent.Name)

	s.must(s.Apply(s.ctx, s.namespace, s.fillingDatabase("small", "Parallel", 1, 1)))
	s.awaitEvent("FailedScheduling", "small", "berth-agent has no current figure")
	s.reader(nil).types("measure-disks.md", "grep 'no new volume'", "berth-agent is not ready there")

	isThere := func(pod *corev1.Pod) bool { return pod.Spec.NodeName == node }
	member := observe.Only(s.pods(""), isThere)[0]
	s.kubectl("delete", "pod", member.Name)
	s.awaitReady("app="+member.Labels["app"], 3)
	s.must(wantCount("new members on "+node, len(observe.Only(s.pods("app=small"), isThere)), 0))

	signal("SIGCONT")
	s.wantSpread(s.awaitReady("app=small", 3), 1, 1, 1)
	s.awaitFigures("18Mi", s.nodeNames()...)
}

// closeTheVolumes does what k3s does to the directory.
func closeTheVolumes(s *site) {
	s.runOn("a-1", "chmod", "700", volumesDirectory)
	s.awaitFigures("0", "a-1")
	s.reader(nil).types("measure-disks.md", "agent.readPrivateVolumes")
	s.awaitFigures("18Mi", s.nodeNames()...)
}

func removeNodeAndAgent(s *site) {
	s.kubectl("delete", "statefulsets", "--all", "--cascade=foreground")
	s.awaitFigures("170Mi", s.nodeNames()...)

	s.must(ownLab.StopNode(s.ctx, "c-1"))
	s.must(s.Client.CoreV1().Nodes().Delete(s.ctx, "c-1", metav1.DeleteOptions{}))
	awaitFiguresOn := func(want string) {
		s.await("the figures are those of "+want, func() error {
			if got := strings.Join(slices.Sorted(maps.Keys(s.agentFigures())), " "); got != want {
				return fmt.Errorf("they are those of %s", got)
			}
			return nil
		})
	}
	awaitFiguresOn("a-1 b-1")
	s.reader(nil).types("measure-disks.md", "agent.enabled=false")
	awaitFiguresOn("")
}
