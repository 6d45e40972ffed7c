package promises

import (
	"fmt"
	"sync"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes/fake"
	"k8s.io/component-helpers/storage/volume"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/apis/config"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/feature"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/nodeports"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/noderesources"
	clocktesting "k8s.io/utils/clock/testing"

	"berth.dev/berth/internal/fixture"
	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/scheduler/requeue"
	"berth.dev/berth/internal/scheduler/state/filters"
	"berth.dev/berth/internal/scheduler/state/ledger"
	"berth.dev/berth/internal/scheduler/state/profiles"
	"berth.dev/berth/internal/source/objects"
	berthconfig "berth.dev/berth/pkg/apis/config/v1"
)

const (
	seatTimeout   = 10 * time.Minute
	permitTimeout = time.Minute
	memberDisk    = 6 << 30
)

// rig is Promises on stores that the test fills itself, so nothing happens between its steps. There are three nodes of 4
// CPUs and 10Gi, and a StatefulSet of three members, of 3 CPUs and 6Gi each. Member i belongs on node i.
type rig struct {
	*Promises
	t       *testing.T
	client  *fake.Clientset
	factory informers.SharedInformerFactory
	clock   *clocktesting.FakeClock
	set     *appsv1.StatefulSet
	key     group.Key
	// held are the pods that the framework holds at Permit.
	held heldPods
	// made counts the pods so far, to give each a UID of its own.
	made int
}

// berthProfile is made once, since it compiles the built-in recognisers.
var berthProfile = sync.OnceValues(func() (*profiles.Profiles, error) {
	served := profiles.New()
	return served, served.Add("berth", &berthconfig.BerthPlacementArgs{SeatTimeout: &metav1.Duration{Duration: seatTimeout}})
})

func newRig(t *testing.T) *rig {
	t.Helper()
	r := &rig{
		t:       t,
		client:  fake.NewSimpleClientset(),
		factory: informers.NewSharedInformerFactory(fake.NewSimpleClientset(), 0),
		clock:   clocktesting.NewFakeClock(time.Now()),
		set:     fixture.StatefulSet("db", 3, "3", "6Gi"),
		key:     group.Key{Namespace: fixture.Namespace, Kind: group.KindStatefulSet, Name: "db"},
		held:    heldPods{},
	}
	cache, err := objects.NewCache(r.factory)
	r.must(err)
	served, err := berthProfile()
	r.must(err)
	r.Promises = New(Config{
		Objects:  cache,
		Quotas:   objects.NewQuotas(r.client),
		Profiles: served,
		Ledger:   ledger.New(cache, r.clock, func(string, int64) {}),
		Waker:    requeue.New(t.Context(), func(*v1.Pod) {}),
		Permits:  r.held,
		Clock:    r.clock,
	})
	r.useFilters(&config.NodeResourcesFitArgs{})

	nodes := fixture.Nodes("a", "b", "c")
	classes, drivers, pools := fixture.LocalDisks(nodes, "10Gi")
	r.must(r.factory.Storage().V1().StorageClasses().Informer().GetStore().Add(classes[0]))
	r.must(r.factory.Storage().V1().CSIDrivers().Informer().GetStore().Add(drivers[0]))
	for i, node := range nodes {
		r.storeNode(node)
		r.ledger.ObserveCapacity(pools[i])
	}
	r.set.Spec.VolumeClaimTemplates[0].Spec.StorageClassName = new(fixture.LocalClass)
	r.must(cache.StatefulSets.Add(r.set))
	r.Tick()
	return r
}

// useFilters gives Berth's profile upstream's filters, with the given arguments.
func (r *rig) useFilters(args *config.NodeResourcesFitArgs) {
	args.ScoringStrategy = &config.ScoringStrategy{Type: config.LeastAllocated}
	fit, err := noderesources.NewFit(r.t.Context(), args, nil, feature.Features{})
	r.must(err)
	set := &filters.Set{
		Resources:  fit.(filters.Plugin),
		Ports:      &nodeports.NodePorts{},
		Namespaces: r.factory.Core().V1().Namespaces().Lister(),
	}
	r.filters["berth"] = func() *filters.Set { return set }
}

func (r *rig) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) storeNode(node *v1.Node) {
	r.must(r.factory.Core().V1().Nodes().Informer().GetStore().Update(node))
}

// changed does what the event handlers and the next cycle would.
func (r *rig) changed() {
	r.Mark(r.key)
	r.RefreshMarked()
}

func (r *rig) pass(d time.Duration) {
	r.clock.Step(d)
	r.Tick()
}

func name(member int) string { return fmt.Sprint("db-", member) }

func (r *rig) pod(member int) *v1.Pod { return r.objects.Pod(fixture.Namespace, name(member)) }

func (r *rig) claim(member int) *v1.PersistentVolumeClaim {
	return r.objects.Claim(fixture.Namespace, "data0-"+name(member))
}

// arrive creates the pending pods of some members, and the claims that they lack.
func (r *rig) arrive(members ...int) {
	for _, member := range members {
		pod, claims := fixture.Member(r.set, member)
		r.made++
		pod.UID = types.UID(fmt.Sprint("pod-", r.made))
		r.must(r.objects.Pods.Add(pod))
		if r.claim(member) == nil {
			claims[0].UID = types.UID(claims[0].Name)
			r.must(r.objects.Claims.Add(claims[0]))
		}
	}
	r.changed()
}

func (r *rig) deletePod(member int) {
	pod := r.pod(member)
	r.must(r.objects.Pods.Delete(pod))
	r.PodLeftQueue(pod, true)
	r.changed()
}

// selectNode annotates a member's claim, as a binding does, without telling anyone.
func (r *rig) selectNode(member int) {
	claim := r.claim(member).DeepCopy()
	claim.Annotations = map[string]string{volume.AnnSelectedNode: fixture.NodeName(member)}
	r.must(r.objects.Claims.Update(claim))
}

// seeBound makes the informer show a member's pod on its node.
func (r *rig) seeBound(member int) {
	pod := r.pod(member).DeepCopy()
	pod.Spec.NodeName = fixture.NodeName(member)
	r.must(r.objects.Pods.Update(pod))
	r.PodLeftQueue(pod, false)
	r.changed()
}

// run gives a member a pod and data on its node.
func (r *rig) run(member int) {
	r.arrive(member)
	r.selectNode(member)
	r.seeBound(member)
}

// fill binds another scheduler's pod of 2 CPUs to a node.
func (r *rig) fill(node int) {
	pod := fixture.Pod(fmt.Sprint("filler-", node), "2")
	pod.UID = types.UID(pod.Name)
	pod.Spec.NodeName = fixture.NodeName(node)
	r.must(r.objects.Pods.Add(pod))
}

// plan gives every member without a place a seat on its node.
func (r *rig) plan() {
	r.t.Helper()
	view := r.View(r.key)
	models := view.Models(view.Members)
	var plan []Assignment
	for i, member := range view.Members {
		if member.Node != "" || member.Pin.Pinned() {
			continue
		}
		disk, shortfall := r.ledger.Fit(&ledger.Request{Claims: models[i].Claims}, r.objects.Node(fixture.NodeName(i)))
		if shortfall != nil {
			r.t.Fatalf("%s does not fit: %+v", member.Name, shortfall)
		}
		plan = append(plan, Assignment{Member: member, Pod: models[i].Pod, Claims: models[i].Claims, Node: fixture.NodeName(i), Disk: disk})
	}
	r.Plan(r.key, plan)
}

func (r *rig) subject(member int) Subject {
	return Subject{Pod: r.pod(member), Key: r.key, Member: name(member)}
}

func (r *rig) reserve(member int) {
	r.t.Helper()
	request := &ledger.Request{
		Claims: []*v1.PersistentVolumeClaim{r.claim(member)},
		Seat:   r.View(r.key).Planned[name(member)].Hold,
	}
	if why := r.Reserve(r.subject(member), request, fixture.NodeName(member)); why != nil {
		r.t.Fatal(why.Words().Message)
	}
}

// permit reserves a member of the start, and holds it as the framework would if it is told to wait.
func (r *rig) permit(member int) Permission {
	r.t.Helper()
	r.reserve(member)
	permission := r.Permit(r.pod(member), true, permitTimeout)
	if permission.Refusal == nil && len(permission.WaitFor) > 0 {
		r.held[r.pod(member).UID] = &heldPod{}
	}
	return permission
}

// twoWait leaves the first two members at Permit, waiting for the third.
func (r *rig) twoWait() {
	r.t.Helper()
	r.arrive(0, 1, 2)
	r.plan()
	r.permit(0)
	r.permit(1)
	r.wantCounts(Counts{Reserved: 2, Waiting: 2, PlannedSeats: 1})
}

func (r *rig) wantCounts(want Counts) {
	r.t.Helper()
	if got := r.Count(); got != want {
		r.t.Fatalf("promised are %+v, want %+v", got, want)
	}
}

func (r *rig) wantInFlight(volumes int64) {
	r.t.Helper()
	if got := r.ledger.InFlight()[fixture.LocalClass]; got != volumes*memberDisk {
		r.t.Fatalf("%d bytes are in flight, want those of %d volumes", got, volumes)
	}
}

// seatsOn returns the seats that hold against a stranger on a node, whose snapshot has the given pods.
func (r *rig) seatsOn(node int, priority int32, pods ...*v1.Pod) []HeldSeat {
	info := framework.NewNodeInfo(pods...)
	info.SetNode(r.objects.Node(fixture.NodeName(node)))
	return r.HeldAgainst(Subject{Pod: fixture.Pod("stranger", "1")}, priority, info)
}

type heldPods map[types.UID]*heldPod

func (h heldPods) GetWaitingPod(uid types.UID) fwk.WaitingPod {
	if pod := h[uid]; pod != nil {
		return pod
	}
	return nil
}

// heldPod records how a wait at Permit was ended.
type heldPod struct {
	fwk.WaitingPod
	allowed  bool
	rejected string
}

func (p *heldPod) Allow(string) { p.allowed = true }

func (p *heldPod) Reject(_, message string) bool {
	p.rejected = message
	return true
}
