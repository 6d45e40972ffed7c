package placeholder

import (
	"fmt"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"berth.dev/berth/internal/controller/controllertest"
	"berth.dev/berth/internal/fixture"
	"berth.dev/berth/internal/model/room"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

func (w *world) labelTemplate(key, value string) {
	w.Edit(w.set, func() { w.set.Spec.Template.Labels[key] = value })
}

// recreateSet deletes db without its pods, and makes it again with a group label.
func (w *world) recreateSet(meanwhile func()) {
	w.Delete(w.set)
	meanwhile()
	w.set = fixture.StatefulSet("db", 3, "2", "1Gi")
	w.set.Spec.Template.Labels[berth.LabelGroup] = "orders"
	w.Create(w.set)
}

func (w *world) bindNextPod() {
	pod := w.nextPod()
	pod.Spec.NodeName = w.nodes[0].Name
	w.Create(pod)
}

// wantCPU checks the size of the only placeholder.
func (w *world) wantCPU(want string) {
	w.t.Helper()
	if got := w.placeholders()[0].Spec.Containers[0].Resources.Requests.Cpu(); got.String() != want {
		w.t.Errorf("the placeholder asks for %s CPUs, want %s", got, want)
	}
}

func cpus(amount string) v1.ResourceList {
	return v1.ResourceList{v1.ResourceCPU: resource.MustParse(amount)}
}

func TestASeatFollowsItsClaimsWhateverItsLabelsBecome(t *testing.T) {
	leaves := map[string]func(w *world){
		"the template gains a group": func(w *world) {
			w.labelTemplate(berth.LabelGroup, "orders")
			w.Delete(w.pods[0])
		},
		"it does so while the pod terminates": func(w *world) {
			w.Edit(w.pods[0], func() { w.pods[0].Finalizers = []string{slowToStop} })
			w.Delete(w.pods[0])
			w.labelTemplate(berth.LabelGroup, "orders")
			w.wantSeats("while the pod terminates", "db-0")
			w.Edit(w.pods[0], func() { w.pods[0].Finalizers = nil })
		},
		"it gains an operator's labels while the member is away": func(w *world) {
			w.Delete(w.pods[0])
			w.labelTemplate("application", "spilo")
			w.labelTemplate("cluster-name", "orders")
		},
		"the pod had a group and a member of its own": func(w *world) {
			w.Edit(w.pods[0], func() { w.pods[0].Labels = map[string]string{berth.LabelGroup: "old", berth.LabelMember: "first"} })
			w.Delete(w.pods[0])
		},
		"the set is orphaned and made again": func(w *world) {
			w.Delete(w.pods[0])
			w.recreateSet(func() { w.wantSeats("without the set", "db-0") })
		},
		"the set is deleted with its pods and made again": func(w *world) {
			w.recreateSet(func() {
				for _, pod := range w.pods {
					w.Delete(pod)
				}
				w.wantSeats("without the set and its pods")
			})
			w.Edit(w.set, func() { w.set.Spec.Replicas = new(int32(1)) })
		},
	}
	ends := map[string]func(w *world){
		"it is bound":       (*world).bindNextPod,
		"it is scaled away": func(w *world) { w.Edit(w.set, func() { w.set.Spec.Replicas = new(int32(0)) }) },
	}
	for how, leave := range leaves {
		for why, end := range ends {
			t.Run(how+"/"+why, func(t *testing.T) {
				inWorld(t, func(w *world) {
					w.startLeader()
					leave(w)
					w.wantSeats("while the member is away", "db-0")
					w.wantCPU("2")

					end(w)
					w.wantSeats("at the end")
				})
			})
		}
	}
}

func TestAMemberWhoseClaimsHaveNoLabelsKeepsItsSeatUntilAPodMountsThem(t *testing.T) {
	inWorld(t, func(w *world) {
		pod, claims := fixture.Member(fixture.StatefulSet("solo", 1, "3", "1Gi"), 0)
		pod.OwnerReferences = nil
		pod.Labels[berth.LabelGroup] = "solo"
		pod.Spec.NodeName = w.nodes[0].Name
		next := pod.DeepCopy()
		pod.Status.Phase = v1.PodRunning
		w.Create(fixture.Bind(claims[0], w.nodes[0].Name), claims[0], pod)
		w.startLeader()

		w.Delete(pod)
		w.wantSeats("while the member is away", "solo-0")

		next.Name = "renamed"
		next.Labels = nil
		w.Create(next)
		w.wantSeats("once a pod without labels is bound on its claim")
	})
}

func TestASeatWithoutAStatefulSetEndsWhenItsGroupDeclaresFewerMembers(t *testing.T) {
	inWorld(t, func(w *world) {
		var pods []*v1.Pod
		for i, node := range w.nodes[:2] {
			pod, claims := fixture.Member(fixture.StatefulSet("etcd", 2, "2", "1Gi"), i)
			pod.OwnerReferences = nil
			pod.Labels[berth.LabelGroup] = "etcd"
			pod.Annotations = map[string]string{berth.AnnotationMembers: "2"}
			pod.Spec.NodeName = node.Name
			pod.Status.Phase = v1.PodRunning
			w.Create(fixture.Bind(claims[0], node.Name), claims[0], pod)
			pods = append(pods, pod)
		}
		w.startLeader()
		w.Delete(pods[1])
		w.wantSeats("while the member is away", "etcd-1")

		w.Edit(pods[0], func() { pods[0].Annotations[berth.AnnotationMembers] = "1" })

		w.wantSeats("after the scale-down")
	})
}

func TestASeatHasTheSizeThatWasAdmitted(t *testing.T) {
	resize := func(w *world) {
		w.Edit(w.pods[0], func() { w.pods[0].Spec.Containers[0].Resources.Requests = cpus("500") })
	}
	for name, change := range map[string]func(w *world){
		"while its image cannot be pulled":             func(*world) {},
		"after a resize that the kubelet has not seen": resize,
		"after a resize that the kubelet has refused": func(w *world) {
			resize(w)
			refused := v1.PodCondition{Type: v1.PodResizePending, Status: v1.ConditionTrue, Reason: v1.PodReasonInfeasible}
			w.EditStatus(w.pods[0], func() { w.pods[0].Status.Conditions = []v1.PodCondition{refused} })
		},
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, func(w *world) {
				pod := w.pods[0]
				w.Edit(pod, func() {
					pod.Spec.InitContainers = []v1.Container{{Name: "init", Resources: v1.ResourceRequirements{Requests: cpus("100m")}}}
				})
				w.EditStatus(pod, func() {
					pod.Status = v1.PodStatus{
						Phase:                 v1.PodPending,
						StartTime:             new(metav1.Now()),
						InitContainerStatuses: []v1.ContainerStatus{{Name: "init", AllocatedResources: cpus("100m")}},
						ContainerStatuses:     []v1.ContainerStatus{{Name: "main"}},
					}
				})
				w.startLeader()
				change(w)

				w.Delete(pod)

				w.wantSeats("while the member is away", "db-0")
				w.wantCPU("2")
			})
		})
	}
}

func TestMembersThatLeftWhileNoReplicaRanGetTheSizeThatIsNotedOnTheirVolumes(t *testing.T) {
	inWorld(t, func(w *world) {
		for _, pod := range w.pods {
			w.Delete(pod)
		}
		w.Edit(w.set, func() { w.set.Spec.Template.Spec.Containers[0].Resources.Requests = cpus("500") })
		for i, isOfEarlierClaim := range []bool{false, true} {
			_, claims := fixture.Member(w.set, i)
			w.Read(claims[0])
			note := room.Note{Claim: claims[0].UID, Requests: cpus("3"), PriorityClass: "databases"}
			if isOfEarlierClaim {
				note.Claim = "earlier"
			}
			volume := &v1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: claims[0].Spec.VolumeName}}
			w.Edit(volume, func() {
				volume.Spec.ClaimRef.UID = claims[0].UID
				volume.Annotations = map[string]string{room.NoteKey: note.String()}
			})
		}

		w.startLeader()

		w.wantSeats("after the start", "db-0")
		w.wantCPU("3")
		if got := w.placeholders()[0].Spec.PriorityClassName; got != "databases" {
			w.t.Errorf("the placeholder's class is %q, want the noted one", got)
		}
	})
}

func TestAnEditCostsOnePassHoweverManyMembersOfItsNamespaceAreAway(t *testing.T) {
	inWorld(t, func(w *world) {
		replica := w.startLeader()
		var sets []*appsv1.StatefulSet
		for i := range 20 {
			set, pods := w.runSet(fmt.Sprint("other", i))
			sets = append(sets, set)
			w.Delete(pods[0])
		}
		w.Delete(w.pods[0])
		// Each pass says this of each of its seats.
		seatsJudged := func() int { return strings.Count(replica.Log(), "Leaving a placeholder as it is") }

		for what, edit := range map[string]func(){
			"a pod": func() { w.Edit(w.pods[1], func() { w.pods[1].Labels["edited"] = "yes" }) },
			"a set": func() { w.Edit(sets[0], func() { sets[0].Spec.MinReadySeconds = 1 }) },
		} {
			before := seatsJudged()
			edit()
			controllertest.Advance(seatTimeout / 10)
			// The old and the new version may each be queued in time to get a pass.
			if got := seatsJudged() - before; got < 1 || got > 4 {
				w.t.Errorf("an edit of %s had %d of 21 seats judged, want only that of its own database", what, got)
			}
		}
	})
}
