package integration

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"

	"berth.dev/berth/internal/model/move"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
	"berth.dev/berth/test/internal/observe"
	"berth.dev/berth/test/sandbox"
	"berth.dev/berth/test/sandbox/kubelet"
)

var (
	moveCount = flag.Int("moves", 16, "how many moves must succeed in TestMovesUnderFaults")
	moveSeed  = flag.Uint64("move-seed", 1, "the seed of its choices")
)

const (
	// marathonSettle is the policies' settle. The stall is short, so that a lost member can soon pass a move that waits for it.
	marathonSettle = time.Second
	marathonPolicy = "allow: ReplaceLost, settle: 1s, lostAfter: 1s, stallAfter: 15s, keepOldVolume: 1s"
	// movesPerNodeLost keeps the removals below the share that pauses automatic moves.
	movesPerNodeLost = 80
	// marathonPatience is how long the test goes on without any move succeeding.
	marathonPatience = 3 * time.Minute
)

// marathon asks for moves, and makes trouble. Its methods run on the test's goroutine.
type marathon struct {
	*world
	random    *rand.Rand
	referee   *referee
	tenants   []*world
	databases []marathonSet

	asked     int
	succeeded int
	nodesLost int
	sickened  int
	// sick has when each pod that is held unready is to recover.
	sick map[types.NamespacedName]time.Time
	// reapplied are the moves that were deleted after they had succeeded, and applied again.
	reapplied map[types.NamespacedName]berth.MemberMove
}

type marathonSet struct {
	*world
	name string
	size int
}

// TestMovesUnderFaults runs moves while the controller is killed before and after each kind of write, its calls fail, siblings
// turn unready and nodes are removed. A referee between the controller and the API server judges each destructive call.
func TestMovesUnderFaults(t *testing.T) {
	w := newPrivateWorld(t, sandbox.Options{SkipInstall: true})
	m := &marathon{
		world:     w,
		random:    rand.New(rand.NewPCG(*moveSeed, 0)),
		sick:      map[types.NamespacedName]time.Time{},
		reapplied: map[types.NamespacedName]berth.MemberMove{},
	}
	m.setUp()
	began := time.Now()
	lastSuccess := began
	w.must(wait.PollUntilContextCancel(w.ctx, 200*time.Millisecond, true, func(context.Context) (bool, error) {
		before := m.succeeded
		isOver := m.turn()
		if m.succeeded > before {
			lastSuccess = time.Now()
		}
		if time.Since(lastSuccess) > marathonPatience {
			return false, fmt.Errorf("nothing has succeeded for %s, after %d moves", marathonPatience, m.succeeded)
		}
		return isOver || t.Failed(), nil
	}))
	if t.Failed() {
		return
	}
	m.referee.wantToHaveJudged(m.succeeded)
	m.wantEachRebuiltOnceForEachMove()
	m.wantOnlyReleasedVolumesGone()
	w.wantControllerPermitted()
	t.Logf("%d moves succeeded in %s; %d members were made unready, %d nodes removed and %d moves applied again; %s",
		m.succeeded, time.Since(began).Round(time.Second), m.sickened, m.nodesLost, len(m.reapplied), m.referee.summary())
}

func (m *marathon) setUp() {
	m.installWithMoves()
	m.startBerth(sandbox.BerthOptions{})
	m.addZones(zones{"a": 10, "b": 10, "c": 10})
	for i := range min(max(*moveCount/8, 2), 6) {
		tenant := m.inNamespace(fmt.Sprint("t", i))
		m.t.Cleanup(tenant.describeMovesIfFailed)
		m.tenants = append(m.tenants, tenant)
		// An ordered set makes no pod while an earlier one is lost, so it needs five members to outlast a move and a loss at once.
		m.addSet(tenant, "ordered", orderedReady)
		m.addSet(tenant, "parallel", parallel)
		m.addSet(tenant, "wal", parallel, volumes("1Gi", "1Gi"))
	}
	for _, db := range m.databases {
		db.awaitRunning(db.name, db.size)
	}
	m.referee = m.startReferee(*moveSeed, max(*moveCount/100, 1))
}

func (m *marathon) addSet(tenant *world, name string, options ...option) {
	size := marathonSizes[name]
	tenant.statefulSet(name, int32(size), options...)
	tenant.consentTo(name, marathonPolicy)
	m.databases = append(m.databases, marathonSet{world: tenant, name: name, size: size})
}

// turn does what is next, and reports whether the run is over: enough has succeeded, and all has come to rest.
func (m *marathon) turn() bool {
	m.referee.revive()
	m.heal()
	m.sweepDeadNodes()
	m.succeeded = len(m.reapplied)
	busy := map[string][]berth.MemberMove{}
	for _, tenant := range m.tenants {
		for _, each := range tenant.memberMoves() {
			switch {
			case each.Status.Phase == berth.MoveSucceeded:
				m.succeeded++
				m.maybeReapply(tenant, each)
			case !move.Ended(&each):
				key := tenant.namespace + "/" + setOfPod(each.Spec.Pod)
				busy[key] = append(busy[key], each)
			}
		}
	}
	if m.succeeded >= *moveCount && m.nodesLost > 0 && m.referee.unkilled() == nil {
		m.referee.calmDown()
		return len(busy) == 0 && len(m.sick) == 0 && m.isAtRest()
	}
	if m.nodesLost <= m.succeeded/movesPerNodeLost && m.succeeded > 2 && !m.anyIsLost() {
		m.loseNode()
	}
	for _, db := range m.databases {
		// Two at a time compete for the database's lock.
		under := busy[db.namespace+"/"+db.name]
		if len(under) == 0 || (len(under) == 1 && m.random.IntN(40) == 0) {
			m.asked++
			db.askToMove(fmt.Sprint("m", m.asked), "pod: "+ordinal(db.name, m.random.IntN(db.size)))
		}
		if len(under) > 0 && m.random.IntN(sickeningOdds(under[0])) == 0 {
			m.sicken(db, under[0].Spec.Pod)
		}
	}
	return false
}

// sickeningOdds favour the short phase in which a sibling's trouble matters most.
func sickeningOdds(m berth.MemberMove) int {
	if m.Status.Phase == berth.MoveReleasing {
		return 20
	}
	return 100
}

// maybeReapply plays a GitOps tool.
func (m *marathon) maybeReapply(tenant *world, done berth.MemberMove) {
	key := types.NamespacedName{Namespace: done.Namespace, Name: done.Name}
	if _, isAgain := m.reapplied[key]; isAgain {
		m.t.Errorf("move %s has succeeded a second time", key)
	}
	if len(m.reapplied) > m.succeeded/10 || m.random.IntN(10) > 0 {
		return
	}
	m.reapplied[key] = done
	tenant.deleteMemberMove(done.Name)
	tenant.askToMove(done.Name, "pod: "+done.Spec.Pod)
}

func (m *marathon) sicken(db marathonSet, spared string) {
	name := ordinal(db.name, m.random.IntN(db.size))
	if name == spared {
		return
	}
	pod := types.NamespacedName{Namespace: db.namespace, Name: name}
	m.hold(pod, `"`+kubelet.HoldUnready+`"`)
	m.sick[pod] = time.Now().Add(time.Duration(500+m.random.IntN(3000)) * time.Millisecond)
	m.sickened++
}

func (m *marathon) heal() {
	for pod, until := range m.sick {
		if time.Now().After(until) {
			m.hold(pod, "null")
			delete(m.sick, pod)
		}
	}
}

func (m *marathon) hold(pod types.NamespacedName, value string) {
	patch := fmt.Appendf(nil, `{"metadata": {"annotations": {%q: %s}}}`, kubelet.HoldAnnotation, value)
	_, err := m.Client.CoreV1().Pods(pod.Namespace).Patch(m.ctx, pod.Name, types.MergePatchType, patch, metav1.PatchOptions{})
	if !apierrors.IsNotFound(err) {
		m.must(err)
	}
}

// loseNode removes the node of some member, and adds another to its zone.
func (m *marathon) loseNode() {
	pods := observe.Only(m.tenants[m.random.IntN(len(m.tenants))].podsOf(""), observe.IsReady)
	pod := pods[m.random.IntN(len(pods))]
	m.nodesLost++
	m.addNodes(node{name: fmt.Sprint("new", m.nodesLost), zone: m.zoneOf(pod)})
	m.removeNode(m.nodeOf(pod))
}

// sweepDeadNodes does at once what the pod garbage collector does after a minute.
func (m *marathon) sweepDeadNodes() {
	for _, tenant := range m.tenants {
		for _, pod := range tenant.podsOf("") {
			if pod.Spec.NodeName == "" || m.hasNode(pod.Spec.NodeName) {
				continue
			}
			options := metav1.DeleteOptions{GracePeriodSeconds: new(int64(0)), Preconditions: metav1.NewUIDPreconditions(string(pod.UID))}
			_ = m.Client.CoreV1().Pods(pod.Namespace).Delete(m.ctx, pod.Name, options) // If it is still there, the next turn tries again.
		}
	}
}

func (w *world) hasNode(name string) bool {
	_, err := w.liveNodes.Get(name)
	return err == nil
}

func (m *marathon) anyIsLost() bool {
	claims, _ := m.claims.List(labels.Everything()) // A cache does not fail.
	return slices.ContainsFunc(claims, func(claim *corev1.PersistentVolumeClaim) bool {
		return selectedNode(claim) != "" && !m.hasNode(selectedNode(claim))
	})
}

// isAtRest reports whether every database is whole, and nothing of any move is left on claims and volumes.
func (m *marathon) isAtRest() bool {
	for _, db := range m.databases {
		if len(observe.Only(db.podsOf(db.name), observe.IsReady)) != db.size {
			return false
		}
	}
	kept, err := m.Client.CoreV1().PersistentVolumes().List(m.ctx, metav1.ListOptions{LabelSelector: move.LabelKeptFor})
	m.must(err)
	claims, _ := m.claims.List(labels.Everything()) // A cache does not fail.
	isMarked := func(claim *corev1.PersistentVolumeClaim) bool { return move.MarkOn(claim) != "" }
	return len(kept.Items) == 0 && !slices.ContainsFunc(claims, isMarked) && !m.anyIsLost() && len(m.berthsPods("seat")) == 0
}

// wantEachRebuiltOnceForEachMove holds the claims that were deleted to those of the moves that have succeeded.
func (m *marathon) wantEachRebuiltOnceForEachMove() {
	var moves []berth.MemberMove
	for _, tenant := range m.tenants {
		moves = append(moves, tenant.memberMoves()...)
	}
	for _, earlier := range m.reapplied {
		moves = append(moves, earlier)
	}
	givenUp := sets.New[types.UID]()
	for _, each := range moves {
		if each.Status.Phase != berth.MoveSucceeded {
			continue
		}
		if each.Status.From == each.Status.To {
			m.t.Errorf("move %s has gone back to node %s", each.Name, each.Status.From)
		}
		for _, claim := range each.Status.Claims {
			if givenUp.Has(claim.UID) {
				m.t.Errorf("two moves have succeeded for claim %s", claim.UID)
			}
			givenUp.Insert(claim.UID)
		}
	}
	if differing := givenUp.SymmetricDifference(m.referee.claimsGone()); len(differing) > 0 {
		m.t.Errorf("these claims were deleted without a move that has succeeded, or the reverse: %v", sets.List(differing))
	}
	for _, db := range m.databases {
		spread := observe.SpreadOf(db.podsOf(db.name), db.zoneOf)
		if most := spread.Shares()[0]; most > db.size/2 {
			m.t.Errorf("%s/%s is spread %v, and does not survive the loss of a zone", db.namespace, db.name, spread)
		}
	}
}

func (m *marathon) wantOnlyReleasedVolumesGone() {
	for _, name := range m.referee.volumesGoneUnreleased() {
		m.t.Errorf("volume %s was deleted, although the controller had not released it", name)
	}
	volumes, err := m.Client.CoreV1().PersistentVolumes().List(m.ctx, metav1.ListOptions{})
	m.must(err)
	for _, pv := range volumes.Items {
		if pv.Spec.PersistentVolumeReclaimPolicy != corev1.PersistentVolumeReclaimDelete {
			m.t.Errorf("volume %s has not got its reclaim policy back", pv.Name)
		}
	}
}
