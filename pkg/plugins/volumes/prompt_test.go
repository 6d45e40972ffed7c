package volumes

import (
	"context"
	"errors"
	"testing"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/storage/volume"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/volumebinding"

	"berth.dev/berth/internal/fixture"
	"berth.dev/berth/internal/scheduler/cycle"
	"berth.dev/berth/internal/scheduler/state"
	berthconfig "berth.dev/berth/pkg/apis/config/v1"
)

// silentBinder is upstream's binder between two of its looks at the claims. It answers only when it is told to, or cancelled.
type silentBinder struct {
	volumebinding.SchedulerVolumeBinder
	called chan struct{}
	answer chan error
}

func (b *silentBinder) BindPodVolumes(ctx context.Context, _ *v1.Pod, _ *volumebinding.PodVolumes) error {
	close(b.called)
	select {
	case err := <-b.answer:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// binding is a pod in PreBind, whose volume has been asked for.
type binding struct {
	*cluster
	t       *testing.T
	plugin  *plugin
	binder  *silentBinder
	cancel  context.CancelFunc
	outcome chan *fwk.Status
}

func startBinding(t *testing.T) *binding {
	t.Helper()
	b := &binding{cluster: newCluster(), t: t, outcome: make(chan *fwk.Status, 1)}
	b.objects = append(b.objects, b.node)
	b.start(t, func(ctx context.Context, args *berthconfig.BerthVolumesArgs, handle fwk.Handle) (*volumebinding.VolumeBinding, error) {
		made, err := Factory(&state.Provider{})(ctx, args, handle)
		if err != nil {
			return nil, err
		}
		b.plugin = made.(*plugin)
		return b.plugin.stock, nil
	})
	stock := b.plugin.stock
	b.binder = &silentBinder{SchedulerVolumeBinder: stock.Binder, called: make(chan struct{}), answer: make(chan error)}
	stock.Binder = b.binder
	t.Cleanup(func() { close(b.binder.answer) })

	status, cycleState := b.filter(t, stock)
	b.must(status.AsError())
	b.must(stock.Reserve(t.Context(), cycleState, b.pod, b.node.Name).AsError())
	s := &preFilterState{candidate: &cycle.Candidate{}}
	s.candidate.Storage.Claims = []*v1.PersistentVolumeClaim{b.claim}
	ctx, cancel := context.WithCancel(t.Context())
	b.cancel = cancel
	go func() { b.outcome <- b.plugin.bindPromptly(ctx, cycleState, s, b.pod, b.node.Name) }()
	<-b.binder.called
	return b
}

func (b *binding) must(err error) {
	b.t.Helper()
	if err != nil {
		b.t.Fatal(err)
	}
}

// provisioned returns the claim and its volume as the volume controller leaves them.
func (b *binding) provisioned() (*v1.PersistentVolumeClaim, *v1.PersistentVolume) {
	claim := b.claim.DeepCopy()
	claim.ResourceVersion = "2"
	claim.Spec.VolumeName = "pv"
	metav1.SetMetaDataAnnotation(&claim.ObjectMeta, volume.AnnBindCompleted, "yes")
	pv := &v1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: "pv", ResourceVersion: "1"}}
	pv.Spec.ClaimRef = &v1.ObjectReference{Namespace: claim.Namespace, Name: claim.Name, UID: claim.UID}
	pv.Spec.NodeAffinity = &v1.VolumeNodeAffinity{Required: fixture.OnNodes(b.node.Name)}
	return claim, pv
}

func TestAPodGoesOnOnceItsVolumeIsBoundWithoutUpstreamsNextLook(t *testing.T) {
	t.Parallel()
	b := startBinding(t)
	claim, pv := b.provisioned()
	core := b.plugin.client.CoreV1()
	_, claimErr := core.PersistentVolumeClaims(claim.Namespace).Update(t.Context(), claim, metav1.UpdateOptions{})
	_, volumeErr := core.PersistentVolumes().Create(t.Context(), pv, metav1.CreateOptions{})
	b.must(errors.Join(claimErr, volumeErr))
	b.must((<-b.outcome).AsError())
}

func TestUpstreamStillFindsTheFailures(t *testing.T) {
	t.Parallel()
	b := startBinding(t)
	failure := errors.New("provisioning failed")
	b.binder.answer <- failure
	if err := (<-b.outcome).AsError(); !errors.Is(err, failure) {
		t.Errorf("got %v", err)
	}
}

func TestAPreemptionStillEndsTheWait(t *testing.T) {
	t.Parallel()
	b := startBinding(t)
	b.cancel()
	if err := (<-b.outcome).AsError(); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestWhenVolumesAreReady(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		change func(*v1.PersistentVolumeClaim, *v1.PersistentVolume)
		want   bool
	}{
		"bound on the node":          {change: func(*v1.PersistentVolumeClaim, *v1.PersistentVolume) {}, want: true},
		"the controller is not done": {change: func(c *v1.PersistentVolumeClaim, _ *v1.PersistentVolume) { c.Annotations = nil }},
		"another claim of that name": {change: func(c *v1.PersistentVolumeClaim, _ *v1.PersistentVolume) { c.UID = "other" }},
		"the volume is not seen":     {change: func(_ *v1.PersistentVolumeClaim, pv *v1.PersistentVolume) { pv.Name = "other" }},
		"made on another node": {change: func(_ *v1.PersistentVolumeClaim, pv *v1.PersistentVolume) {
			pv.Spec.NodeAffinity.Required = fixture.OnNodes("other")
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := startBinding(t)
			claim, pv := b.provisioned()
			test.change(claim, pv)
			stores := b.plugin.state.Objects
			b.must(errors.Join(stores.Claims.Update(claim), stores.Volumes.Add(pv)))
			got := b.plugin.volumesAreReady(klog.Logger{}, b.pod, []*v1.PersistentVolumeClaim{b.claim}, b.node.Name)
			if got != test.want {
				t.Errorf("got %t", got)
			}
		})
	}
}
