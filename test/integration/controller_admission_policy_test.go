package integration

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/source/config"
	berthconfig "berth.dev/berth/pkg/apis/config/v1"
	"berth.dev/berth/test/sandbox"
)

// isKeptFromDefault reports whether a pod for the default scheduler is handed to Berth or, before Kubernetes 1.36, refused.
func (w *world) isKeptFromDefault(o option) bool {
	w.t.Helper()
	l := w.newWorkload([]option{forDefault, o})
	l.GenerateName = "admitted-"
	pod, err := w.Client.CoreV1().Pods(w.namespace).Create(w.ctx, &corev1.Pod{ObjectMeta: l.ObjectMeta, Spec: l.Spec}, dryRun)
	if err != nil && strings.Contains(err.Error(), "Berth's webhook has not answered") {
		return true
	}
	w.must(err)
	return pod.Spec.SchedulerName == berthScheduler
}

// randomPod returns a pod with most of the labels that one recogniser speaks of.
func randomPod(random *rand.Rand, r berthconfig.Recogniser) *corev1.Pod {
	selectors := []string{r.Selector, strings.Join(slices.Concat(r.GroupLabels, r.MemberLabels), ",")}
	for _, g := range r.Groups {
		selectors = append(selectors, g.Selectors...)
	}
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "pod", Labels: map[string]string{}}}
	for _, selector := range selectors {
		requirements, _ := labels.ParseToRequirements(selector) // The configuration has been validated.
		for _, requirement := range requirements {
			values := requirement.ValuesUnsorted()
			if len(values) == 0 {
				values = []string{"x"}
			}
			if random.IntN(5) > 0 {
				pod.Labels[requirement.Key()] = values[random.IntN(len(values))]
			}
		}
	}
	if random.IntN(4) == 0 {
		pod.Labels = nil
	}
	owners := []string{"", "", "apps/v1 StatefulSet", "apps/v1 StatefulSet", "batch/v1 Job", "apps/v1 ReplicaSet", "example.com/v1 Store"}
	if version, kind, owned := strings.Cut(owners[random.IntN(len(owners))], " "); owned {
		pod.OwnerReferences = []metav1.OwnerReference{{APIVersion: version, Kind: kind, Name: "db", UID: "db", Controller: new(true)}}
	}
	pod.Annotations = []map[string]string{nil, nil, {"example.com/note": "x"}, {"helm.sh/hook": "test"}}[random.IntN(4)]
	pod.Spec.RestartPolicy = []corev1.RestartPolicy{corev1.RestartPolicyAlways, corev1.RestartPolicyNever}[random.IntN(2)]
	pod.Spec.Containers = []corev1.Container{{}}
	if random.IntN(2) == 0 {
		check := corev1.ProbeHandler{Exec: &corev1.ExecAction{Command: []string{"true"}}}
		pod.Spec.Containers[0].LivenessProbe = &corev1.Probe{ProbeHandler: check}
	}
	claims := []string{"", "", "data", "data-1", "data-db-01", "data-db-1", "data-db-1 wal-db-1", "data-db-1 data-db-2"}
	mounting := &workload{}
	mountingClaims(strings.Fields(claims[random.IntN(len(claims))])...)(mounting)
	pod.Spec.Volumes = mounting.Spec.Volumes
	return pod
}

func TestWithoutTheWebhookExactlyTheMembersAreKeptFromTheDefaultScheduler(t *testing.T) {
	const recognisers = `recognisers: [
  {name: rabbitmq, disabled: true},
  {name: own, selector: "own/tier notin (cache, proxy), own/db, own/kind==db, !own/old", groupLabels: [own/db],
   groups: [{name: members, quorum: Majority, selectors: ["own/role!=backup"]}]}]`
	w := newPrivateWorld(t, sandbox.Options{SkipInstall: true})
	w.installChart("{replicas: 0, controller: {replicas: 0, webhooks: {enabled: true}}, " + recognisers + "}")
	settings, err := config.Installed(w.ctx, w.Config, sandbox.BerthNamespace)
	w.must(err)
	index := &group.Index{Recognisers: settings.Recognisers}
	member := memberOf("db", 3)
	unlabelled := w.inNamespace("unlabelled")
	w.optIn()
	w.eventually("the policy is in force", func() bool { return w.isKeptFromDefault(member) })

	others := []*world{unlabelled}
	for _, name := range []string{metav1.NamespaceSystem, sandbox.BerthNamespace} {
		system := *w
		system.namespace = name
		system.optIn()
		others = append(others, &system)
	}
	for _, other := range others {
		if other.isKeptFromDefault(member) {
			t.Errorf("a member in %s is kept from the default scheduler", other.namespace)
		}
	}

	random := rand.New(rand.NewPCG(1, 0))
	members := 0
	for _, r := range settings.Recognisers {
		for range 12 {
			pod := randomPod(random, r.Recogniser)
			_, isMember := index.CandidateKey(pod)
			if isMember {
				members++
			}
			like := func(l *workload) {
				l.ObjectMeta = pod.ObjectMeta
				l.Spec.RestartPolicy = pod.Spec.RestartPolicy
				l.Spec.Containers[0].LivenessProbe = pod.Spec.Containers[0].LivenessProbe
				l.Spec.Volumes = pod.Spec.Volumes
			}
			if got := w.isKeptFromDefault(like); got != isMember {
				t.Errorf("this pod is kept: %t, and may be a member: %t\n%v", got, isMember, pod)
			}
		}
	}
	if members == 0 {
		t.Error("no pod was a member")
	}
}
