package plugins_test

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	v1 "k8s.io/api/core/v1"
	fwk "k8s.io/kube-scheduler/framework"
)

const hooksName = "Hooks"

// point is an extension point.
type point string

const (
	preEnqueue point = "PreEnqueue"
	reserve    point = "Reserve"
	permit     point = "Permit"
	preBind    point = "PreBind"
	bind       point = "Bind"
)

// hooks is a plugin that lets a test decide at each point. Its hook runs for one pod at a time.
type hooks struct {
	mu   sync.Mutex
	hook func(at point, pod *v1.Pod) *fwk.Status
	// reservedOn has, by pod, the node of its latest Reserve.
	reservedOn sync.Map
	// skipsPreBind leaves it to Berth's plugins whether a pod is nominated before it is bound.
	skipsPreBind atomic.Bool
}

func (h *hooks) set(hook func(at point, pod *v1.Pod) *fwk.Status) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.hook = hook
}

// holdBack keeps pods in the queue, where Berth cannot tell that they will not come.
func (h *hooks) holdBack(names ...string) {
	h.set(func(at point, pod *v1.Pod) *fwk.Status {
		if at == preEnqueue && slices.Contains(names, pod.Name) {
			return heldBack()
		}
		return nil
	})
}

func heldBack() *fwk.Status { return fwk.NewStatus(fwk.UnschedulableAndUnresolvable, "held back") }

func (h *hooks) run(at point, pod *v1.Pod) *fwk.Status {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.hook == nil {
		return nil
	}
	return h.hook(at, pod)
}

func (h *hooks) Name() string { return hooksName }

func (h *hooks) PreEnqueue(_ context.Context, pod *v1.Pod) *fwk.Status { return h.run(preEnqueue, pod) }

func (h *hooks) Reserve(_ context.Context, _ fwk.CycleState, pod *v1.Pod, node string) *fwk.Status {
	h.reservedOn.Store(pod.Name, node)
	return h.run(reserve, pod)
}

func (h *hooks) Unreserve(context.Context, fwk.CycleState, *v1.Pod, string) {}

func (h *hooks) Permit(_ context.Context, _ fwk.CycleState, pod *v1.Pod, _ string) (*fwk.Status, time.Duration) {
	return h.run(permit, pod), 0
}

func (h *hooks) PreBindPreFlight(
	context.Context, fwk.CycleState, *v1.Pod, string,
) (*fwk.PreBindPreFlightResult, *fwk.Status) {
	if h.skipsPreBind.Load() {
		return nil, fwk.NewStatus(fwk.Skip)
	}
	return &fwk.PreBindPreFlightResult{}, nil
}

func (h *hooks) PreBind(_ context.Context, _ fwk.CycleState, pod *v1.Pod, _ string) *fwk.Status {
	return h.run(preBind, pod)
}

// resume removes the hook, and changes the pods so that the queue looks at them again.
func (r *rig) resume(names ...string) {
	r.t.Helper()
	r.hooks.set(nil)
	r.touch(names...)
}
