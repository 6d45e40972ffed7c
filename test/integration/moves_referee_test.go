package integration

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"berth.dev/berth/internal/kube/watch"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
	"berth.dev/berth/test/sandbox"
)

// The kinds of write that a move is made of. The referee kills the controller both before and after each.
const (
	stepBind     = "bind"
	stepRetain   = "retain"
	stepMark     = "mark"
	stepEvict    = "evict"
	stepDelete   = "delete a claim"
	stepHistory  = "write the history"
	stepReplaced = "note the successor"
	stepRestore  = "restore a reclaim policy"
)

var stepsOfAMove = []string{
	stepBind, "Waiting Checking", "Waiting AwaitingRoom", "Releasing Preparing", stepRetain, stepMark, "Releasing Evicting", stepEvict,
	"Releasing DeletingClaims", stepDelete, "Rebuilding Refilling", stepHistory, stepReplaced, "Succeeded Succeeded", stepRestore,
}

// fate is what becomes of one call.
type fate string

const (
	passes       fate = "passes"
	failsBefore  fate = "fails before"
	failsAfter   fate = "fails after"
	killedBefore fate = "killed before"
	killedAfter  fate = "killed after"
)

// referee stands between the controller and the API server. It fails calls, kills the controller, and judges each call that takes
// something away by what it reads itself (moves_rules_test.go).
type referee struct {
	w       *world
	forward http.Handler
	// quota is how often the controller is killed at least, before each step and after it.
	quota int

	mu     sync.Mutex
	random *rand.Rand
	// isUp is false from a kill until the controller is ready again, and isCalm true once no more faults are wanted.
	isUp, isCalm bool
	// fates counts them by "step: fate".
	fates map[string]int
	// unsettledAtRead has, by namespace, the members that were unsettled when the controller last began to read its pods afresh.
	unsettledAtRead map[string]sets.Set[string]
	judged          map[string]int
	deletedClaims   sets.Set[types.UID]
	deletedVolumes  sets.Set[string]
	released        sets.Set[string]
}

// startReferee starts the controller behind a new referee.
func (w *world) startReferee(seed uint64, quota int) *referee {
	w.t.Helper()
	r := &referee{
		w:               w,
		forward:         w.startProxyAs("berth-controller").server.Config.Handler,
		quota:           quota,
		random:          rand.New(rand.NewPCG(seed, 1)),
		fates:           map[string]int{},
		unsettledAtRead: map[string]sets.Set[string]{},
		judged:          map[string]int{},
		deletedClaims:   sets.New[types.UID](),
		deletedVolumes:  sets.New[string](),
		released:        sets.New[string](),
	}
	r.watchDeletions()
	server := httptest.NewServer(r)
	kubeconfig := filepath.Join(w.t.TempDir(), "kubeconfig")
	w.must(clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{"referee": {Server: server.URL}},
		Contexts:       map[string]*clientcmdapi.Context{"referee": {Cluster: "referee"}},
		CurrentContext: "referee",
	}, kubeconfig))
	w.startController(sandbox.ControllerOptions{Flags: []string{"--kubeconfig=" + kubeconfig, "--v=2"}})
	w.t.Cleanup(func() {
		w.controller.Kill()
		server.Close()
	})
	r.locked(func() { r.isUp = true })
	return r
}

func (r *referee) locked(do func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	do()
}

func (r *referee) watchDeletions() {
	factory := informers.NewSharedInformerFactory(r.w.Client, 0)
	_, err := factory.Core().V1().PersistentVolumeClaims().Informer().AddEventHandler(
		watch.Handler(func(before, after *corev1.PersistentVolumeClaim) {
			if after == nil {
				r.locked(func() { r.deletedClaims.Insert(before.UID) })
			}
		}))
	r.w.must(err)
	_, err = factory.Core().V1().PersistentVolumes().Informer().AddEventHandler(
		watch.Handler(func(before, after *corev1.PersistentVolume) {
			if after == nil {
				r.locked(func() { r.deletedVolumes.Insert(before.Name) })
			}
		}))
	r.w.must(err)
	factory.StartWithContext(r.w.ctx)
	r.w.must(factory.WaitForCacheSyncWithContext(r.w.ctx).AsError())
}

var requestReader = request.RequestInfoFactory{APIPrefixes: sets.NewString("api", "apis"), GrouplessAPIPrefixes: sets.NewString("api")}

func (r *referee) ServeHTTP(response http.ResponseWriter, call *http.Request) {
	info, _ := requestReader.NewRequestInfo(call) // The controller makes none that is malformed.
	body, _ := io.ReadAll(call.Body)              // If it has been killed meanwhile, the API server refuses the rest.
	call.Body = io.NopCloser(bytes.NewReader(body))
	step := stepOf(info, body)
	if info.Verb == "list" && info.Resource == "pods" && info.Namespace != "" {
		r.noteRead(info.Namespace)
	}

	switch r.decide(step) {
	case passes:
		r.judge(step, info)
		r.forward.ServeHTTP(response, call)
		return
	case failsBefore:
	case failsAfter:
		r.judge(step, info)
		r.forward.ServeHTTP(httptest.NewRecorder(), call)
	case killedBefore:
		r.w.controller.Kill()
	case killedAfter:
		r.judge(step, info)
		r.forward.ServeHTTP(httptest.NewRecorder(), call)
		r.w.controller.Kill()
	}
	http.Error(response, injectedFault, http.StatusInternalServerError)
}

// stepOf names a call. It is "" for one that is no part of a move, such as an informer's.
func stepOf(info *request.RequestInfo, body []byte) string {
	has := func(text string) bool { return bytes.Contains(body, []byte(text)) }
	switch call := strings.TrimSpace(info.Verb + " " + info.Resource + " " + info.Subresource); {
	case call == "update membermoves status":
		var written berth.MemberMove
		_ = json.Unmarshal(body, &written) // If it is cut short, it is a step without a name.
		return string(written.Status.Phase) + " " + progressOf(&written).Reason
	case call == "patch membermoves":
		return stepBind
	case call == "create membermoves":
		return "create a move"
	case call == "create pods eviction" && has("All"):
		return "try an eviction"
	case call == "create pods eviction":
		return stepEvict
	case call == "delete persistentvolumeclaims":
		return stepDelete
	case call == "patch persistentvolumeclaims" && has("berth.dev/moved-by"):
		return stepHistory
	case call == "patch persistentvolumeclaims" && has(`"berth.dev/moving":null`):
		return "unmark"
	case call == "patch persistentvolumeclaims":
		return stepMark
	case call == "patch persistentvolumes" && has(`ReclaimPolicy":"Retain"`):
		return stepRetain
	case call == "patch persistentvolumes" && has(`ReclaimPolicy":"Delete"`):
		return stepRestore
	case call == "patch persistentvolumes" && has("replaced"):
		return stepReplaced
	case call == "patch persistentvolumes":
		return "record a host"
	case (info.Verb == "list" && info.Namespace != "") || call == "get persistentvolumes" || call == "get nodes":
		return "read"
	default:
		return ""
	}
}

// decide kills the controller at any write until that step has had its quota, and fails a few calls of every kind.
func (r *referee) decide(step string) fate {
	r.mu.Lock()
	defer r.mu.Unlock()
	if step == "" || r.isCalm || !r.isUp {
		return passes
	}
	draw := r.random.IntN(100)
	mayKill := step != "read" && r.random.IntN(r.quota) == 0
	decided := passes
	switch {
	case mayKill && draw < 50 && r.fates[step+": "+string(killedBefore)] < r.quota:
		decided = killedBefore
	case mayKill && draw >= 50 && r.fates[step+": "+string(killedAfter)] < r.quota:
		decided = killedAfter
	case step == "read" && draw > 0:
	case draw < 3:
		decided = failsBefore
	case draw < 6:
		decided = failsAfter
	}
	r.fates[step+": "+string(decided)]++
	r.isUp = decided != killedBefore && decided != killedAfter
	return decided
}

// revive starts the controller again if the referee has killed it.
func (r *referee) revive() {
	if r.w.controller.Running() {
		return
	}
	r.locked(func() {
		if r.isUp {
			r.w.t.Errorf("the controller has died by itself:\n%s", r.w.controller.LogTail())
		}
	})
	r.w.must(r.w.controller.Restart(r.w.ctx))
	r.locked(func() { r.isUp = true })
}

func (r *referee) calmDown() { r.locked(func() { r.isCalm = true }) }

// unkilled lists the steps of a move that have not had their quota of kills.
func (r *referee) unkilled() (steps []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, step := range stepsOfAMove {
		if min(r.fates[step+": "+string(killedBefore)], r.fates[step+": "+string(killedAfter)]) < r.quota {
			steps = append(steps, step)
		}
	}
	return steps
}

// wantToHaveJudged fails a run in which the referee has not recognised the calls that it is there to judge.
func (r *referee) wantToHaveJudged(moves int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, step := range []string{stepEvict, stepDelete, stepRestore} {
		if r.judged[step] < moves/2 {
			r.w.t.Errorf("the step %q was judged %d times in %d moves", step, r.judged[step], moves)
		}
	}
}

func (r *referee) summary() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	kills, failures := 0, 0
	for key, count := range r.fates {
		switch {
		case strings.Contains(key, ": killed"):
			kills += count
		case strings.Contains(key, ": fails"):
			failures += count
		}
	}
	return fmt.Sprintf("the controller was killed %d times and %d calls failed; judged: %v", kills, failures, r.judged)
}

func (r *referee) claimsGone() (gone sets.Set[types.UID]) {
	r.locked(func() { gone = r.deletedClaims.Clone() })
	return gone
}

func (r *referee) volumesGoneUnreleased() (names []string) {
	r.locked(func() { names = sets.List(r.deletedVolumes.Difference(r.released)) })
	return names
}
