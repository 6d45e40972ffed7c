package notes

import (
	"errors"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes/fake"
	clienttesting "k8s.io/client-go/testing"
	"k8s.io/client-go/tools/cache"
	clocktesting "k8s.io/utils/clock/testing"

	"berth.dev/berth/internal/fixture"
	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/model/room"
	"berth.dev/berth/internal/source/objects"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// desk has one labelled pod with a volume on a node of zone a. No informer runs: an update goes straight to the stores.
type desk struct {
	*Notes
	t      *testing.T
	client *fake.Clientset
	time   *clocktesting.FakePassiveClock
	pod    *v1.Pod
	name   cache.ObjectName
	// refusing makes every update fail.
	refusing bool
	// lagging keeps the updates of claims from the store.
	lagging bool
}

type berthProfile struct{}

func (berthProfile) Serves(pod *v1.Pod) bool { return pod.Spec.SchedulerName == berth.SchedulerName }

func (berthProfile) Levels(*group.Database, *v1.Pod) []string { return nil }

func newDesk(t *testing.T) *desk {
	t.Helper()
	d := &desk{t: t, client: fake.NewSimpleClientset(), time: clocktesting.NewFakePassiveClock(time.Unix(1, 0))}
	factory := informers.NewSharedInformerFactory(d.client, 0)
	stores, err := objects.NewCache(factory)
	d.must(err)
	d.Notes = New(stores, berthProfile{}, d.time)
	d.must(d.Watch(factory))
	t.Cleanup(d.queue.ShutDown)
	d.client.PrependReactor("update", "*", d.update)

	pod, claims := fixture.Member(fixture.StatefulSet("db", 1, "1", "1Gi"), 0)
	pod.OwnerReferences = nil
	pod.Labels = map[string]string{berth.LabelGroup: "db"}
	pod.Spec.NodeName = fixture.NodeName(0)
	claim := claims[0]
	claim.UID = "claim"
	claim.Spec.VolumeName = "pv"
	claim.Status.Phase = v1.ClaimBound
	d.pod = pod
	d.name = cache.MetaObjectToName(claim)
	d.must(stores.Pods.Add(pod))
	d.must(stores.Claims.Add(claim))
	d.must(stores.Volumes.Add(&v1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: "pv"}, Spec: v1.PersistentVolumeSpec{
		ClaimRef:     &v1.ObjectReference{UID: claim.UID},
		NodeAffinity: &v1.VolumeNodeAffinity{Required: fixture.OnNodes(pod.Spec.NodeName)},
	}}))
	d.must(factory.Core().V1().Nodes().Informer().GetStore().Add(fixture.Nodes("a")[0]))
	return d
}

func (d *desk) must(err error) {
	d.t.Helper()
	if err != nil {
		d.t.Fatal(err)
	}
}

func (d *desk) update(action clienttesting.Action) (bool, runtime.Object, error) {
	if d.refusing {
		return true, nil, errors.New("refused")
	}
	object := action.(clienttesting.UpdateAction).GetObject()
	claim, isClaim := object.(*v1.PersistentVolumeClaim)
	switch {
	case !isClaim:
		d.must(d.objects.Volumes.Update(object))
	case !d.lagging:
		d.store(claim)
	}
	return true, object, nil
}

func (d *desk) claim() *v1.PersistentVolumeClaim {
	return d.objects.Claim(d.name.Namespace, d.name.Name)
}

func (d *desk) store(claim *v1.PersistentVolumeClaim) {
	before := d.claim()
	d.must(d.objects.Claims.Update(claim))
	d.claimChanged(before, claim)
}

func (d *desk) bind() {
	db := d.objects.Resolve(d.objects.KeyOf(d.pod), d.pod, d.objects.Fleet())
	d.Binding(db)
	d.Bound(d.pod, d.pod.Spec.NodeName, db.Subject.Claims, nil)
}

// wantWrites works off the queue, and checks how many requests that takes.
func (d *desk) wantWrites(want int) {
	d.t.Helper()
	d.client.ClearActions()
	for d.queue.Len() > 0 {
		name, _ := d.queue.Get()
		d.write(d.t.Context(), d.client, name)
		d.queue.Done(name)
	}
	if got := d.client.Actions(); len(got) != want {
		d.t.Fatalf("got the requests %v, want %d", got, want)
	}
}

// written returns the claim's note, which must be no draft any more.
func (d *desk) written() group.Note {
	d.t.Helper()
	if d.objects.Draft(d.claim()) != nil {
		d.t.Fatal("the note is still a draft")
	}
	note, _ := d.objects.NoteOn(d.claim())
	return note
}

func TestABindingIsNotedOnceAndAgainOnlyIfItDiffers(t *testing.T) {
	d := newDesk(t)
	d.bind()
	d.wantWrites(2)
	if got := d.written(); got.Name != "db" || got.Member != "db-0" {
		t.Errorf("the claim has %v", got)
	}
	pv := d.objects.Volume("pv")
	if got, _ := room.NoteOn(pv, d.claim()); got.Requests.Cpu().Value() != 1 {
		t.Errorf("the volume has %v", got)
	}
	if got := pv.Annotations[group.SiteKey]; got != `{"topology.kubernetes.io/zone":"a"}` {
		t.Errorf("the volume's site is %s", got)
	}

	d.bind()
	d.wantWrites(0)
	d.pod.Spec.PriorityClassName = "high"
	d.bind()
	d.wantWrites(1)
}

func TestANoteIsNotWrittenAgainWhileTheInformerLags(t *testing.T) {
	d := newDesk(t)
	d.lagging = true
	d.bind()
	d.wantWrites(2)
	d.bind()
	d.wantWrites(0)

	// Someone has removed it before the informer showed it.
	stripped := d.claim().DeepCopy()
	stripped.ResourceVersion += "1"
	d.store(stripped)
	d.lagging = false
	d.bind()
	d.wantWrites(1)
	if got := d.written(); got.Member != "db-0" || len(d.replaced) > 0 {
		t.Errorf("the claim has %v, and %v is still remembered", got, d.replaced)
	}
}

func TestARunningMemberGetsTheNotesThatItLacks(t *testing.T) {
	d := newDesk(t)
	d.noteRunning(t.Context())
	d.wantWrites(0)

	d.pod.Status.Phase = v1.PodRunning
	d.pod.Spec.SchedulerName = v1.DefaultSchedulerName
	d.noteRunning(t.Context())
	d.wantWrites(0)

	d.pod.Spec.SchedulerName = berth.SchedulerName
	d.noteRunning(t.Context())
	d.wantWrites(2)
	if got := d.written(); got.Member != "db-0" {
		t.Errorf("the claim has %v", got)
	}
	d.noteRunning(t.Context())
	d.wantWrites(0)
}

func TestAResizeIsNoted(t *testing.T) {
	d := newDesk(t)
	d.pod.Status.Phase = v1.PodRunning
	d.bind()
	d.wantWrites(2)

	resized := d.pod.DeepCopy()
	resized.Generation = 2
	granted := v1.ResourceList{v1.ResourceCPU: resource.MustParse("3")}
	resized.Spec.Containers[0].Resources.Requests = granted
	resized.Status.ContainerStatuses = []v1.ContainerStatus{{Name: resized.Spec.Containers[0].Name, AllocatedResources: granted}}
	d.must(d.objects.Pods.Update(resized))
	d.podResized(d.pod, resized)
	d.wantWrites(1)
	if got, _ := room.NoteOn(d.objects.Volume("pv"), d.claim()); got.Requests.Cpu().Value() != 3 {
		t.Errorf("the volume has %v", got)
	}
}

func TestAClaimIsLeftToTheBinderUntilItIsBound(t *testing.T) {
	d := newDesk(t)
	bound := d.claim()
	pending := bound.DeepCopy()
	pending.Status.Phase = v1.ClaimPending
	d.store(pending)
	d.Binding(d.objects.Resolve(d.objects.KeyOf(d.pod), d.pod, d.objects.Fleet()))
	d.wantWrites(0)
	d.store(bound)
	d.wantWrites(1)
}

func TestASiblingSeesANoteThatCannotBeWritten(t *testing.T) {
	d := newDesk(t)
	d.refusing = true
	d.bind()
	d.write(t.Context(), d.client, d.name)
	d.must(d.objects.Pods.Delete(d.pod))

	sibling := fixture.Pod("db-1", "1")
	sibling.Labels = d.pod.Labels
	away := d.objects.Resolve(d.objects.KeyOf(sibling), sibling, d.objects.Fleet()).Member("db-0")
	if away == nil || away.Pin.Node != d.pod.Spec.NodeName {
		t.Errorf("the absent member is %v", away)
	}

	claim := d.claim()
	d.must(d.objects.Claims.Delete(claim))
	d.claimChanged(claim, nil)
	if drafts := d.objects.Drafts.ListKeys(); len(drafts) > 0 {
		t.Errorf("the drafts %v outlive their claims", drafts)
	}
}

func TestAnotherClaimsVolumeIsNotNoted(t *testing.T) {
	d := newDesk(t)
	d.objects.Volume("pv").Spec.ClaimRef.UID = "another"
	d.bind()
	d.wantWrites(1)
}

func TestANoteFollowsItsPodsLabels(t *testing.T) {
	d := newDesk(t)
	d.bind()
	d.wantWrites(2)
	for _, name := range []string{"renamed", ""} {
		relabelled := d.pod.DeepCopy()
		relabelled.Labels[berth.LabelGroup] = name
		d.podChanged(d.pod, relabelled)
		d.wantWrites(1)
		if got := d.written().Name; got != name {
			t.Errorf("the note names group %q, want %q", got, name)
		}
	}
}

func TestASetThatOrphansItsPodsLeavesItsLastSize(t *testing.T) {
	d := newDesk(t)
	d.bind()
	d.wantWrites(2)
	set := fixture.StatefulSet("db", 5, "1", "1Gi")
	set.DeletionTimestamp = &metav1.Time{}
	d.SetChanged(nil, set)
	d.wantWrites(0)

	set.Finalizers = []string{metav1.FinalizerOrphanDependents}
	d.SetChanged(nil, set)
	d.wantWrites(1)
	if got := d.written().Set.Replicas; got != 5 {
		t.Errorf("the noted size is %d, want 5", got)
	}
}

func TestANoteThatLongMakesNoMemberIsErased(t *testing.T) {
	d := newDesk(t)
	d.bind()
	d.wantWrites(2)
	checkAfter := func(elapsed time.Duration, writes int) {
		t.Helper()
		d.time.SetTime(d.time.Now().Add(elapsed))
		d.eraseIdle()
		d.wantWrites(writes)
	}
	checkAfter(0, 0)
	checkAfter(idleLifetime, 0)

	d.must(d.objects.Pods.Delete(d.pod))
	checkAfter(0, 0)
	checkAfter(idleLifetime-time.Second, 0)
	checkAfter(time.Second, 1)
	if note, found := d.claim().Annotations[group.NoteKey]; found {
		t.Errorf("the claim still has %s", note)
	}
}
