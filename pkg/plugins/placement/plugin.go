// Package placement is the BerthPlacement plugin. It places the members of a database so that it survives the loss of
// a failure domain, starts a new one only if enough members fit, and sends a member with data back to it.
package placement

import (
	"context"
	"fmt"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	utilfeature "k8s.io/apiserver/pkg/util/feature"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/features"

	"berth.dev/berth/internal/model/policy"
	"berth.dev/berth/internal/scheduler/planner/probe"
	"berth.dev/berth/internal/scheduler/state"
	_ "berth.dev/berth/pkg/apis/config/scheme" // Registers the arguments.
	berthconfig "berth.dev/berth/pkg/apis/config/v1"
)

// Name is the plugin's name in a profile. List it before BerthVolumes, so that its PreBind runs before any volume is
// created.
const Name = berthconfig.BerthPlacement

// maxPermitTimeout is the framework's limit.
const maxPermitTimeout = 15 * time.Minute

// The reasons of the plugin's events.
const (
	reasonDegraded  = "PlacementDegraded"
	reasonMalformed = "InvalidPlacementInput"
	reasonUnplanned = "PlanAbandoned"
	reasonNoSize    = "GroupSizeUnknown"
	reasonOwnRules  = "KeptFromData"
	reasonNoGang    = "SchedulingGroupIgnored"
)

type plugin struct {
	handle        fwk.Handle
	cluster       *state.Cluster
	profile       *probe.Profile
	permitTimeout time.Duration
	nativeGangs   bool
}

var (
	_ fwk.PreFilterPlugin   = (*plugin)(nil)
	_ fwk.FilterPlugin      = (*plugin)(nil)
	_ fwk.PostFilterPlugin  = (*plugin)(nil)
	_ fwk.ReservePlugin     = (*plugin)(nil)
	_ fwk.PermitPlugin      = (*plugin)(nil)
	_ fwk.PreBindPlugin     = (*plugin)(nil)
	_ fwk.PostBindPlugin    = (*plugin)(nil)
	_ fwk.EnqueueExtensions = (*plugin)(nil)
	_ fwk.SignPlugin        = (*plugin)(nil)
)

// New makes the plugin from a *v1.BerthPlacementArgs of berth.dev/berth/pkg/apis/config/v1.
func New(ctx context.Context, obj runtime.Object, handle fwk.Handle) (fwk.Plugin, error) {
	args, ok := obj.(*berthconfig.BerthPlacementArgs)
	if !ok {
		return nil, fmt.Errorf("want args to be of type BerthPlacementArgs, got %T", obj)
	}
	if err := validate(args).ToAggregate(); err != nil {
		return nil, err
	}
	c, err := state.For(ctx, handle)
	if err != nil {
		return nil, err
	}
	err = c.Configure(ctx, handle.ProfileName(), state.Profile{DefaultPolicy: args.DefaultPolicy},
		state.Settings{Recognisers: args.Recognisers, SeatTimeout: args.SeatTimeout.Duration})
	if err != nil {
		return nil, err
	}
	profile, err := probe.NewProfile(handle, c)
	if err != nil {
		return nil, err
	}
	return &plugin{
		handle: handle, cluster: c, profile: profile, permitTimeout: args.PermitTimeout.Duration,
		nativeGangs: utilfeature.DefaultFeatureGate.Enabled(features.GenericWorkload),
	}, nil
}

func validate(args *berthconfig.BerthPlacementArgs) field.ErrorList {
	errs := policy.Validate(field.NewPath("defaultPolicy"), args.DefaultPolicy)
	between := func(name string, value *metav1.Duration, most time.Duration) {
		if value == nil {
			errs = append(errs, field.Required(field.NewPath(name), ""))
		} else if value.Duration < time.Second || value.Duration > most {
			errs = append(errs, field.Invalid(field.NewPath(name), value.Duration.String(), "must be from 1s to "+most.String()))
		}
	}
	between("permitTimeout", args.PermitTimeout, maxPermitTimeout)
	between("seatTimeout", args.SeatTimeout, 7*24*time.Hour)
	return errs
}

func (pl *plugin) Name() string { return Name }

// SignPod keeps members out of batching: where one may go depends on where the last one went.
func (pl *plugin) SignPod(_ context.Context, pod *v1.Pod) ([]fwk.SignFragment, *fwk.Status) {
	if _, member := pl.cluster.Index.Identify(pod); member {
		return nil, fwk.NewStatus(fwk.Unschedulable, "members of a group are not signable")
	}
	return nil, nil
}

// warn records a Warning event on a pod.
func (pl *plugin) warn(pod *v1.Pod, reason, message string) {
	const noteLimit = 1024
	if len(message) > noteLimit {
		message = message[:noteLimit-3] + "..."
	}
	pl.handle.EventRecorder().Eventf(pod, nil, v1.EventTypeWarning, reason, "Scheduling", "%s", message)
}
