package mover

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"berth.dev/berth/internal/controller/controllertest"
	"berth.dev/berth/internal/fixture"
	"berth.dev/berth/internal/model/move"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

const (
	settle = 10 * time.Second
	keep   = 2 * time.Minute
	// tick is how often the rig plays the other programs.
	tick = 2 * time.Second
)

// rig is a cluster with two nodes in each of three zones, and the set db with two volumes for each member. db-0 is on the first
// node of zone a, db-1 on that of b, and db-2 on that of c. The rig plays the scheduler and the cluster's own controllers.
type rig struct {
	*controllertest.Cluster
	t       *testing.T
	nodes   []*v1.Node
	sets    []*appsv1.StatefulSet
	replica *controllertest.Replica
	limits  Limits
	// args are those of the scheduler's plugin.
	args string

	// These make the others fail at their jobs.
	noRoom, noSteering, ignoresMarks, neverReady bool
}

func inRig(t *testing.T, test func(*rig)) {
	t.Helper()
	inStoppedRig(t, func(r *rig) {
		r.start()
		test(r)
	})
}

func inStoppedRig(t *testing.T, test func(*rig)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		r := &rig{Cluster: controllertest.NewCluster(t), t: t, nodes: fixture.Nodes("a", "a", "b", "b", "c", "c"), limits: DefaultLimits()}
		r.CreateNodes(r.nodes)
		r.addSet(fixture.Namespace, "db", 0, 2, 4)
		test(r)
	})
}

func (r *rig) start() {
	r.replica = r.NewReplica(r.args)
	r.replica.Start(&Reconciler{Dependencies: r.replica.Dependencies, Limits: r.limits})
}

// skip lets a long time pass without a replica, whose timers would make that slow.
func (r *rig) skip(span time.Duration) {
	r.replica.Stop()
	controllertest.Advance(span)
	r.start()
	controllertest.Advance(poll)
}

func (r *rig) must(err error) {
	r.t.Helper()
	controllertest.Must(r.t, err)
}

// addSet adds one whose members have settled on some nodes, and a policy that allows moves on request.
func (r *rig) addSet(namespace, name string, nodes ...int) {
	set := fixture.StatefulSet(name, int32(len(nodes)), "1", "1Gi", "1Gi")
	set.Namespace = namespace
	r.Create(set)
	r.sets = append(r.sets, set)
	for ordinal, node := range nodes {
		r.makePod(set, ordinal)
		r.run(r.podIn(namespace, fmt.Sprint(name, "-", ordinal)), r.nodes[node].Name)
	}
	r.Create(&berth.PlacementPolicy{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name},
		Spec: berth.PlacementPolicySpec{
			Selector: move.SelectorOf(map[string]string{"app": name}),
			Moves: &berth.Moves{
				Allow:         berth.AllowOnRequest,
				Settle:        &metav1.Duration{Duration: settle},
				KeepOldVolume: &metav1.Duration{Duration: keep},
				StallAfter:    &metav1.Duration{Duration: time.Minute},
			},
		},
	})
	controllertest.Advance(2 * settle)
}

func (r *rig) editPolicy(change func(*berth.PlacementPolicySpec)) {
	policy := &berth.PlacementPolicy{ObjectMeta: metav1.ObjectMeta{Namespace: fixture.Namespace, Name: "db"}}
	r.Edit(policy, func() { change(&policy.Spec) })
}

func (r *rig) allow(consent berth.Consent) {
	r.editPolicy(func(spec *berth.PlacementPolicySpec) { spec.Moves.Allow = consent })
}

// find reads an object, and returns nil if there is none.
func find[T any, P interface {
	*T
	client.Object
}](r *rig, namespace, name string) P {
	object := P(new(T))
	err := r.Client.Get(r.t.Context(), client.ObjectKey{Namespace: namespace, Name: name}, object)
	if apierrors.IsNotFound(err) {
		return nil
	}
	r.must(err)
	return object
}

func (r *rig) podIn(namespace, name string) *v1.Pod { return find[v1.Pod](r, namespace, name) }
func (r *rig) pod(name string) *v1.Pod              { return r.podIn(fixture.Namespace, name) }
func (r *rig) move(name string) *berth.MemberMove {
	return find[berth.MemberMove](r, fixture.Namespace, name)
}
func (r *rig) volume(name string) *v1.PersistentVolume { return find[v1.PersistentVolume](r, "", name) }
func (r *rig) claim(name string) *v1.PersistentVolumeClaim {
	return find[v1.PersistentVolumeClaim](r, fixture.Namespace, name)
}

func (r *rig) moves() []*berth.MemberMove {
	moves, err := listMoves(r.t.Context(), r.Client, metav1.NamespaceAll)
	r.must(err)
	return moves
}

func request(name, pod string) *berth.MemberMove {
	return &berth.MemberMove{ObjectMeta: metav1.ObjectMeta{Namespace: fixture.Namespace, Name: name}, Spec: berth.MemberMoveSpec{Pod: pod}}
}

// ask creates the move m of db-1, and returns what that member has.
func (r *rig) ask() holdings {
	before := r.holdingsOf("db-1")
	r.Create(request("m", "db-1"))
	return before
}

func (r *rig) undo() {
	m := r.move("m")
	r.Edit(m, func() { metav1.SetMetaDataAnnotation(&m.ObjectMeta, berth.AnnotationUndo, "true") })
}

// stateOf returns a move's phase and reason, as in "Waiting/Queued".
func stateOf(m *berth.MemberMove) string {
	if m == nil {
		return "deleted"
	}
	return string(m.Status.Phase) + "/" + string(reasonOf(m))
}

// until plays the other programs until a condition holds.
func (r *rig) until(what string, holds func() bool) {
	r.t.Helper()
	for range 400 {
		if holds() {
			return
		}
		r.playFor(tick)
	}
	r.t.Fatalf("it has not come to pass that %s; m is %s", what, stateOf(r.move("m")))
}

// reach plays until the state of the move m begins with the one given.
func (r *rig) reach(state string) {
	r.t.Helper()
	r.until("m is "+state, func() bool { return strings.HasPrefix(stateOf(r.move("m")), state) })
}

func (r *rig) wantState(name, state string) {
	r.t.Helper()
	if got := stateOf(r.move(name)); !strings.HasPrefix(got, state) {
		r.t.Errorf("%s is %s, want %s", name, got, state)
	}
}

func (r *rig) playFor(span time.Duration) {
	for range span / tick {
		r.playSets()
		for _, m := range r.moves() {
			r.answer(m)
		}
		controllertest.Advance(tick)
	}
}

// answer plays the scheduler's part in a move. It chooses the other node of the member's zone.
func (r *rig) answer(m *berth.MemberMove) {
	set := func(kind string, status metav1.ConditionStatus) {
		r.EditStatus(m, func() {
			meta.SetStatusCondition(&m.Status.Conditions, metav1.Condition{Type: kind, Status: status, Reason: "Played", Message: "it is full"})
			from := slices.IndexFunc(r.nodes, func(node *v1.Node) bool { return node.Name == m.Status.From })
			m.Status.To = cmp.Or(m.Status.To, r.nodes[from^1].Name)
		})
	}
	has := func(kind string, status metav1.ConditionStatus) bool {
		return meta.IsStatusConditionPresentAndEqual(m.Status.Conditions, kind, status)
	}
	held := metav1.ConditionTrue
	if r.noRoom {
		held = metav1.ConditionFalse
	}
	switch {
	case !move.WantsRoom(m) || m.Status.From == "":
	case !has(berth.ConditionRoomHeld, held):
		set(berth.ConditionRoomHeld, held)
	case m.Status.Phase == berth.MoveReleasing && !r.noSteering && !has(berth.ConditionSteered, metav1.ConditionTrue):
		set(berth.ConditionSteered, metav1.ConditionTrue)
	}
}

// playSets takes each member one step on: it gets a pod and claims, or is placed and becomes ready.
func (r *rig) playSets() {
	for _, set := range r.sets {
		for ordinal := range int(*set.Spec.Replicas) {
			pod := r.podIn(set.Namespace, fmt.Sprint(set.Name, "-", ordinal))
			switch {
			case pod == nil:
				r.makePod(set, ordinal)
			case pod.Spec.NodeName == "":
				r.place(pod)
			}
		}
	}
}

func (r *rig) makePod(set *appsv1.StatefulSet, ordinal int) {
	pod, claims := fixture.Member(set, ordinal)
	for _, claim := range claims {
		claim.Spec.StorageClassName = new(fixture.LocalClass)
		r.must(client.IgnoreAlreadyExists(r.Client.Create(r.t.Context(), claim)))
	}
	r.Create(pod)
}

func (r *rig) claimsOf(pod *v1.Pod) (claims []*v1.PersistentVolumeClaim) {
	for _, volume := range pod.Spec.Volumes {
		claims = append(claims, find[v1.PersistentVolumeClaim](r, pod.Namespace, volume.PersistentVolumeClaim.ClaimName))
	}
	return claims
}

// place runs a pod where its volumes are, or else where its move has room.
func (r *rig) place(pod *v1.Pod) {
	node := ""
	for _, m := range r.moves() {
		if m.Namespace == pod.Namespace && m.Spec.Pod == pod.Name && move.UnderWay(m) {
			node = m.Status.To
		}
	}
	isUndoing := strings.HasPrefix(stateOf(r.move("m")), "Undoing")
	for _, claim := range r.claimsOf(pod) {
		if claim == nil || isTerminating(claim) || (move.MarkOn(claim) != "" && !r.ignoresMarks) {
			return
		}
		if pv := r.reservedFor(claim); pv != nil {
			node = pv.Spec.NodeAffinity.Required.NodeSelectorTerms[0].MatchExpressions[0].Values[0]
			r.bind(claim, pv)
		}
	}
	if !isUndoing {
		r.run(pod, cmp.Or(node, r.nodes[3].Name))
	}
}

// reservedFor returns the volume that is bound to a claim, or waits for one of its name.
func (r *rig) reservedFor(claim *v1.PersistentVolumeClaim) *v1.PersistentVolume {
	var volumes v1.PersistentVolumeList
	r.must(r.Client.List(r.t.Context(), &volumes))
	for _, pv := range volumes.Items {
		ref := pv.Spec.ClaimRef
		if ref != nil && (ref.UID == claim.UID || (ref.UID == "" && ref.Name == claim.Name)) {
			return &pv
		}
	}
	return nil
}

func (r *rig) bind(claim *v1.PersistentVolumeClaim, pv *v1.PersistentVolume) {
	if claim.Status.Phase == v1.ClaimBound {
		return
	}
	r.Edit(pv, func() { pv.Spec.ClaimRef.UID = claim.UID })
	r.Edit(claim, func() { claim.Spec.VolumeName = pv.Name })
	r.EditStatus(claim, func() { claim.Status.Phase = v1.ClaimBound })
}

func (r *rig) run(pod *v1.Pod, node string) {
	for _, claim := range r.claimsOf(pod) {
		if claim.Spec.VolumeName != "" {
			continue
		}
		pv := fixture.Bind(claim, node)
		pv.Name = "pv-" + string(claim.UID)
		pv.Spec.PersistentVolumeReclaimPolicy = v1.PersistentVolumeReclaimDelete
		r.Create(pv)
		r.bind(claim, pv)
	}
	r.Edit(pod, func() { pod.Spec.NodeName = node })
	r.setReady(pod, !r.neverReady)
}

func (r *rig) setReady(pod *v1.Pod, isReady bool) {
	status := map[bool]v1.ConditionStatus{true: v1.ConditionTrue, false: v1.ConditionFalse}[isReady]
	r.EditStatus(pod, func() {
		pod.Status.Conditions = []v1.PodCondition{{Type: v1.PodReady, Status: status, LastTransitionTime: metav1.Now()}}
	})
}

// holdings are what a member has at one moment.
type holdings struct {
	pod    *v1.Pod
	claims []*v1.PersistentVolumeClaim
}

func (r *rig) holdingsOf(pod string) holdings {
	return holdings{pod: r.pod(pod), claims: r.claimsOf(r.pod(pod))}
}

// wantClaimsKept checks that a member has its claims as it had them, and that nothing of a move is left on them.
func (r *rig) wantClaimsKept(before holdings) {
	r.t.Helper()
	for _, old := range before.claims {
		claim := r.claim(old.Name)
		if claim == nil || claim.UID != old.UID || isTerminating(claim) || move.MarkOn(claim) != "" {
			r.t.Errorf("claim %s is deleted or marked: %+v", old.Name, claim)
		}
	}
	r.wantVolumes(before, v1.PersistentVolumeReclaimDelete)
}

func (r *rig) wantUntouched(before holdings) {
	r.t.Helper()
	r.wantClaimsKept(before)
	if pod := r.pod(before.pod.Name); pod == nil || pod.UID != before.pod.UID || isTerminating(pod) {
		r.t.Errorf("pod %s has been evicted", before.pod.Name)
	}
}

// wantVolumes checks the reclaim policy of the volumes that a member had, and that just those that are Retain have a record.
func (r *rig) wantVolumes(before holdings, want v1.PersistentVolumeReclaimPolicy) {
	r.t.Helper()
	for _, claim := range before.claims {
		pv := r.volume(claim.Spec.VolumeName)
		_, isKept := move.KeptOn(pv)
		if got := pv.Spec.PersistentVolumeReclaimPolicy; got != want || isKept != (want == v1.PersistentVolumeReclaimRetain) {
			r.t.Errorf("the volume of %s has the policy %s and the annotations %v, want %s", claim.Name, got, pv.Annotations, want)
		}
	}
}

// survivors counts the claims that a member had and that still exist.
func (r *rig) survivors(before holdings) (count int) {
	for _, old := range before.claims {
		if claim := r.claim(old.Name); claim != nil && claim.UID == old.UID && !isTerminating(claim) {
			count++
		}
	}
	return count
}

var errInjected = errors.New("injected")

func isRealEviction(object client.Object) bool {
	eviction, isEviction := object.(*policyv1.Eviction)
	return isEviction && len(eviction.DeleteOptions.DryRun) == 0
}

// linger keeps an object terminating, once it is deleted, until the returned function is called.
func (r *rig) linger(object client.Object) (finish func()) {
	r.Edit(object, func() { object.SetFinalizers([]string{"example.com/slow"}) })
	return func() { r.Edit(object, func() { object.SetFinalizers(nil) }) }
}
