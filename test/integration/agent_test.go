package integration

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"berth.dev/berth/internal/model/measured"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
	"berth.dev/berth/test/sandbox"
)

func TestClassesOnOneMeasuredDiskAreNotOverbooked(t *testing.T) {
	w := newAgentWorld(t, node{name: "a1"})
	w.startBerth(sandbox.BerthOptions{})
	w.wantPlugin(0, []string{"check"}, "the size of the disk is unknown", "agent.enabled")
	w.wantPlugin(0, []string{"capacity"}, "the size of the disk of", "agent.enabled")
	agent := w.startAgent("a1")

	// The second class is refused while the first's volume is only asked for, and again once the figure has it.
	w.statefulSet("first", 1, class(localPath), volumes(w.share(65)))
	w.awaitClaimThat("data-first-0", "has a node", hasOrAwaitsVolume)
	w.statefulSet("second", 1, class(hostPath), volumes(w.share(65)))
	w.awaitFirstRefusal("second-0", w.share(65)+" needed", "promised to other claims")
	w.provision("data-first-0")
	w.awaitPod("first-0")
	w.eventually("the figure has the volume", func() bool {
		return w.figureOf(hostPath, "a1").Annotations[berth.AnnotationClaimed] == w.share(65)
	})
	w.wantNoVolume(w.awaitRefused("second-0", w.share(65)+" needed"))
	w.wantPlugin(0, []string{"check"}, "summed against what berth-agent measures; shares its pool with "+w.name(localPath))

	token, err := w.ServiceAccountToken(w.ctx, w.namespace, "default")
	w.must(err)
	if _, err := agent.MetricsAs(w.ctx, token); err == nil {
		t.Error("a tenant can read the agent's metrics")
	}

	w.runKubectl("--namespace", w.namespace, "delete", "statefulset/first", "pvc/data-first-0", "pv/data-first-0")
	w.provision("data-second-0")
	w.awaitPod("second-0")
}

func TestTheAgentCountsAClaimThatHasGrownThoughItsVolumeHasNot(t *testing.T) {
	w := newAgentWorld(t, node{name: "a1"})
	w.startBerth(sandbox.BerthOptions{})
	w.startAgent("a1", "--interval=30s")
	w.statefulSet("first", 1, class(localPath), volumes("1Mi"))
	w.provision("data-first-0")
	w.awaitPod("first-0")

	w.runKubectl("--namespace", w.namespace, "patch", "pvc/data-first-0",
		"--patch", "spec: {resources: {requests: {storage: "+w.share(40)+"}}}")
	w.eventually("the figure has the growth", func() bool {
		return w.figureOf(localPath, "a1").Annotations[berth.AnnotationClaimed] == w.share(40)
	})
	w.statefulSet("large", 1, class(localPath), volumes(w.share(80)))
	w.wantNoVolume(w.awaitRefused("large-0", w.share(80)+" needed"))
	w.statefulSet("small", 1, class(localPath), volumes(w.share(40)))
	w.provision("data-small-0")
	w.awaitPod("small-0")
}

func TestADeadAgentsNodeTakesOnlyMembersWithData(t *testing.T) {
	w := newAgentWorld(t, node{name: "a1"})
	w.startBerth(sandbox.BerthOptions{})
	agent := w.startAgent("a1")
	w.statefulSet("old", 1, class(localPath), volumes("1Mi"))
	w.provision("data-old-0")
	w.awaitPod("old-0")

	w.must(w.KillAgent(w.ctx, agent))
	w.runKubectl("--namespace", sandbox.BerthNamespace, "wait", "--for=condition=Ready=false", "pod/"+agent.Pod.Name)
	w.statefulSet("new", 1, class(localPath), volumes("1Mi"))
	w.wantNoVolume(w.awaitRefused("new-0", "berth-agent has no current figure"))
	w.wantPlugin(0, []string{"check"}, "gets no new volume on node "+w.name("a1"), "berth-agent is not ready")
	w.wantPlugin(0, []string{"capacity"}, "no disk counts as free")
	w.wantPlugin(0, []string{"explain", "--namespace", w.namespace, "new-0"}, "get berth-agent to measure class")
	w.deletePod("old-0")
	w.awaitPod("old-0")

	before := w.figureOf(localPath, "a1")
	w.startAgent("a1")
	w.provision("data-new-0")
	w.awaitPod("new-0")
	if after := w.figureOf(localPath, "a1"); after.UID != before.UID || len(w.figures()) != 2 {
		t.Errorf("the next agent has not taken its figures over: %v", w.figures())
	}
}

func TestAZoneWithoutAnAgentIsWaitedForUntilTheAgentIsUninstalled(t *testing.T) {
	w := newAgentWorld(t, node{name: "a1", zone: "a"}, node{name: "b1", zone: "b"}, node{name: "c1", zone: "c"})
	w.startBerth(sandbox.BerthOptions{})
	w.startAgent("a1")
	w.startAgent("b1")
	w.statefulSet("db", 3, class(localPath), volumes("1Mi"), orderedReady)
	w.provision("data-db-0")
	w.provision("data-db-1")
	w.wantNoVolume(w.awaitRefused("db-2", "no current figure"))

	w.runKubectl("--namespace", sandbox.BerthNamespace, "delete", "daemonset/berth-agent")
	w.eventually("the figures have gone", func() bool { return len(w.figures()) == 0 })
	w.provision("data-db-2")
	w.wantSpread(w.awaitRunning("db", 3), byZone, 1, 1, 1)
}

func TestAnAgentWritesOnlyItsOwnNodesFigures(t *testing.T) {
	w := newAgentWorld(t, node{name: "a1"}, node{name: "b1"})
	w.updateNode("a1", func(n *corev1.Node) { n.Labels[corev1.LabelHostname] = "not-its-name" })
	own := w.startAgent("a1")
	other := w.startAgent("b1")
	own.Stop() // So that the test's writes meet no others.
	other.Stop()
	ours := w.figureOf(localPath, "a1")
	theirs := w.figureOf(localPath, "b1")

	as := func(token string) *kubernetes.Clientset {
		config := rest.AnonymousClientConfig(w.Config)
		config.BearerToken = token
		return kubernetes.NewForConfigOrDie(config)
	}
	dryRun := []string{metav1.DryRunAll}
	figures := as(own.Token).StorageV1().CSIStorageCapacities(sandbox.BerthNamespace)
	create := func(node, hostname string, change func(*storagev1.CSIStorageCapacity)) error {
		object := &storagev1.CSIStorageCapacity{ObjectMeta: metav1.ObjectMeta{Name: "new"}}
		agent := measured.Agent{Namespace: sandbox.BerthNamespace, Node: w.name(node)}
		(&measured.Figure{Agent: agent, Hostname: hostname, Class: "any"}).WriteTo(object)
		if change != nil {
			change(object)
		}
		_, err := figures.Create(w.ctx, object, metav1.CreateOptions{DryRun: dryRun})
		return err
	}
	update := func(object *storagev1.CSIStorageCapacity, node string) error {
		object = object.DeepCopy()
		object.Annotations[berth.AnnotationNode] = w.name(node)
		_, err := figures.Update(w.ctx, object, metav1.UpdateOptions{DryRun: dryRun})
		return err
	}
	remove := func(object *storagev1.CSIStorageCapacity) error {
		return figures.Delete(w.ctx, object.Name, metav1.DeleteOptions{DryRun: dryRun})
	}
	w.eventually("both policies are in force", func() bool { return remove(theirs) != nil && update(theirs, "b1") != nil })

	w.must(create("a1", "not-its-name", nil))
	w.must(update(ours, "a1"))
	w.must(remove(ours))
	unbound, err := w.ServiceAccountToken(w.ctx, sandbox.BerthNamespace, "berth-agent")
	w.must(err)
	selectAll := func(object *storagev1.CSIStorageCapacity) { object.NodeTopology.MatchLabels = nil }
	dropLabels := func(object *storagev1.CSIStorageCapacity) { object.Labels = nil }
	withoutNode := as(unbound).StorageV1().CSIStorageCapacities(sandbox.BerthNamespace)
	for what, err := range map[string]error{
		"make another node's figure":  create("b1", w.name("b1"), nil),
		"select another node":         create("a1", w.name("b1"), nil),
		"select every node":           create("a1", "not-its-name", selectAll),
		"pass for a driver":           create("a1", "not-its-name", dropLabels),
		"change another's figure":     update(theirs, "b1"),
		"take another's figure":       update(theirs, "a1"),
		"give its figure to another":  update(ours, "b1"),
		"delete another's figure":     remove(theirs),
		"write with no node in token": withoutNode.Delete(w.ctx, ours.Name, metav1.DeleteOptions{}),
	} {
		if !apierrors.IsForbidden(err) || !strings.Contains(err.Error(), "denied request: berth-agent") {
			t.Errorf("trying to %s gives %v, want a policy's refusal", what, err)
		}
	}

	w.startAgent("a1")
	w.removeNode("b1")
	w.eventually("the figures of the deleted node have gone", func() bool { return len(w.figures()) == 2 })
	w.figureOf(localPath, "a1")
}

func TestAClassThatCannotBeMeasuredGetsNoVolumeAndSaysWhy(t *testing.T) {
	w := newAgentWorld(t, node{name: "a1"})
	w.startBerth(sandbox.BerthOptions{})
	w.startAgent("a1")
	setConfig := func(text string) {
		w.runKubectl("--namespace=kube-system", "patch", "configmap/local-path-config", "--patch", "data: {config.json: '"+text+"'}")
	}
	setConfig("{")
	w.eventually("the figure has a problem", func() bool { return measured.FigureIn(w.figureOf(localPath, "a1")).Problem != "" })
	w.statefulSet("db", 1, class(localPath), volumes("1Mi"))
	w.wantNoVolume(w.awaitRefused("db-0", "no current figure"))
	w.wantPlugin(0, []string{"check"}, "config.json in ConfigMap kube-system/local-path-config cannot be read")
	w.statefulSet("other", 1, class(hostPath), volumes("1Mi"))
	w.provision("data-other-0")

	setConfig(`{"nodePathMap": [{"node": "` + w.name("a1") + `", "paths": ["/storage"]}]}`)
	w.provision("data-db-0")
	w.awaitPod("db-0")

	w.runKubectl("annotate", "storageclass", w.name(hostPath), "berth.dev/capacity=Ignore")
	w.eventually("the class that is ignored has no figure", func() bool { return len(w.figures()) == 1 })
}
