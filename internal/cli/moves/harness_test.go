package moves

import (
	"bytes"
	"context"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	"k8s.io/client-go/dynamic/fake"
	clienttesting "k8s.io/client-go/testing"

	"berth.dev/berth/internal/cli/command"
	"berth.dev/berth/internal/cli/exit"
	"berth.dev/berth/internal/cli/moveplan"
	"berth.dev/berth/internal/cli/output"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// rig is a session on an API server in memory. A move that is created for the pod db-0 is named db-0-x, and that is its UID too.
type rig struct {
	*session
	t      *testing.T
	server *fake.FakeDynamicClient

	stdin, stdout, stderr *bytes.Buffer
	// writes are those that were no dry runs.
	writes []string
	// script has what happens during each watch in turn. Every watch breaks at its end.
	script []func(*watch.RaceFreeFakeWatcher)
}

func newRig(t *testing.T) *rig {
	t.Helper()
	listKinds := map[schema.GroupVersionResource]string{movesResource: "MemberMoveList", eventsResource: "EventList"}
	r := &rig{t: t, server: fake.NewSimpleDynamicClientWithCustomListKinds(runtime.NewScheme(), listKinds)}
	var streams genericiooptions.IOStreams
	streams, r.stdin, r.stdout, r.stderr = genericiooptions.NewTestIOStreams()
	r.session = &session{
		flags:    flags{wait: true, yes: true},
		env:      &command.Env{IOStreams: streams},
		connect:  func() (*client, error) { return &client{Interface: r.server}, nil },
		patience: time.Minute,
		pause:    time.Millisecond,
	}
	r.server.PrependReactor("create", movesResource.Resource, r.create)
	r.server.PrependReactor("patch", "*", r.patch)
	r.server.PrependWatchReactor("*", r.watch)
	return r
}

func (r *rig) create(action clienttesting.Action) (bool, runtime.Object, error) {
	create := action.(clienttesting.CreateActionImpl)
	object := create.Object.(*unstructured.Unstructured)
	object.SetName(object.GetGenerateName() + "x")
	object.SetUID(types.UID(object.GetName()))
	if len(create.CreateOptions.DryRun) > 0 {
		return true, object, nil
	}
	r.writes = append(r.writes, "create "+object.GetName())
	return true, object, r.server.Tracker().Add(object)
}

func (r *rig) patch(action clienttesting.Action) (bool, runtime.Object, error) {
	patch := action.(clienttesting.PatchActionImpl)
	isDryRun := len(patch.PatchOptions.DryRun) > 0
	if !isDryRun {
		r.writes = append(r.writes, "patch "+patch.Name)
	}
	isLeftToTracker := !isDryRun && patch.Resource == movesResource
	return !isLeftToTracker, &unstructured.Unstructured{}, nil
}

func (r *rig) watch(clienttesting.Action) (bool, watch.Interface, error) {
	watcher := watch.NewRaceFreeFake()
	if len(r.script) > 0 {
		r.script[0](watcher)
		r.script = r.script[1:]
	}
	watcher.Stop()
	return true, watcher, nil
}

// fail has every request of a verb and a resource fail.
func (r *rig) fail(verb, resource string, err error) {
	r.server.PrependReactor(verb, resource, func(clienttesting.Action) (bool, runtime.Object, error) { return true, nil, err })
}

// set stores the move of a pod as the controller would, and returns it.
func (r *rig) set(pod string, phase berth.MovePhase, reason, message string) *unstructured.Unstructured {
	m := (&moveplan.Step{Namespace: "shop", Pod: pod}).Object()
	m.Name = pod + "-x"
	m.UID = types.UID(m.Name)
	m.Status.Phase = phase
	m.Status.Conditions = []metav1.Condition{{Type: berth.ConditionProgressing, Reason: reason, Message: message}}
	object := r.untyped(m)
	_ = r.server.Tracker().Delete(movesResource, m.Namespace, m.Name) // It need not exist.
	r.must(r.server.Tracker().Add(object))
	return object
}

func (r *rig) addEvent(message string) {
	r.must(r.server.Tracker().Add(r.untyped(&v1.Event{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Event"},
		ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "event"},
		Message:    message,
	})))
}

func (r *rig) untyped(object any) *unstructured.Unstructured {
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object)
	r.must(err)
	return &unstructured.Unstructured{Object: content}
}

func (r *rig) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

// evacuation is a plan to cordon the node n1, and to move some pods.
func evacuation(pods ...string) *moveplan.Plan {
	plan := &moveplan.Plan{TypeMeta: output.TypeMeta("MovePlan"), Cordon: []string{"n1"}}
	for _, pod := range pods {
		step := &moveplan.Step{Namespace: "shop", Pod: pod, From: "n1", Method: berth.MethodEvict, Room: moveplan.RoomFree, Node: "n2"}
		plan.Moves = append(plan.Moves, step)
	}
	return plan
}

var timeOfDay = regexp.MustCompile(`\d\d:\d\d:\d\d`)

// want runs a plan, checks its exit status, and returns both streams and the error, which must have some phrases between them.
func (r *rig) want(ctx context.Context, plan *moveplan.Plan, status int, phrases ...string) string {
	r.t.Helper()
	err := r.run(ctx, plan)
	shown := r.stdout.String() + "--- standard error\n" + r.stderr.String()
	if exit.Status(err) == exit.Error {
		shown += "error: " + err.Error() + "\n"
	}
	lacks := func(phrase string) bool { return !strings.Contains(shown, phrase) }
	if exit.Status(err) != status || slices.ContainsFunc(phrases, lacks) {
		r.t.Errorf("got status %d, want %d and %q in:\n%s", exit.Status(err), status, phrases, shown)
	}
	return timeOfDay.ReplaceAllString(shown, "12:00:00")
}

func (r *rig) wantWrites(writes ...string) {
	r.t.Helper()
	if !slices.Equal(r.writes, writes) {
		r.t.Errorf("the writes are %q, want %q", r.writes, writes)
	}
}
