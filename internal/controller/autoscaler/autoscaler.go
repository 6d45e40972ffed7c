// Package autoscaler owns the controller's answer to "which autoscaler runs here?": the one that the flag names, or those
// that the cluster shows signs of. Package noderequest asks it for nodes, and package protection keeps it from members' data.
//
// A [Detector] is safe for concurrent use.
package autoscaler

import (
	"context"
	"errors"
	"slices"
	"sync"

	v1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/utils/clock"

	"berth.dev/berth/internal/controller/groups"
	"berth.dev/berth/internal/model/prospect"
	"berth.dev/berth/internal/model/topology"
	"berth.dev/berth/internal/source/autoscalers"
)

// Mode is the value of the flag --autoscaler: one of those below, or a [prospect.Autoscaler].
type Mode string

const (
	// Auto goes by the signs.
	Auto Mode = "Auto"
	// None asks for no node, and marks nothing.
	None Mode = "None"
)

// Set implements pflag.Value.
func (m *Mode) Set(value string) error {
	modes := []Mode{Auto, Mode(prospect.Karpenter), Mode(prospect.ClusterAutoscaler), None}
	if !slices.Contains(modes, Mode(value)) {
		return errors.New("use Auto, Karpenter, ClusterAutoscaler or None")
	}
	*m = Mode(value)
	return nil
}

// String implements pflag.Value.
func (m *Mode) String() string { return string(*m) }

// Type implements pflag.Value.
func (*Mode) Type() string { return "string" }

// Detector knows the autoscalers of one cluster.
type Detector struct {
	Mode Mode

	watcher *autoscalers.Watcher
	model   *groups.Model
	clock   clock.PassiveClock

	// mu guards marks, which are those of fleet's nodes.
	mu    sync.Mutex
	fleet *topology.Fleet
	marks prospect.Marks
}

// Detect watches for signs until ctx ends, if the mode goes by them.
func Detect(ctx context.Context, mode Mode, server *rest.Config, model *groups.Model, clock clock.PassiveClock) (*Detector, error) {
	d := &Detector{Mode: mode, watcher: autoscalers.Fixed(nil), model: model, clock: clock}
	if mode != Auto {
		return d, nil
	}
	watcher, err := autoscalers.Watch(ctx, server)
	d.watcher = watcher
	return d, err
}

// Declared returns the autoscaler that the flag names, or "".
func (d *Detector) Declared() prospect.Autoscaler {
	if d.Mode == Auto || d.Mode == None {
		return ""
	}
	return prospect.Autoscaler(d.Mode)
}

// Present returns the autoscalers that may remove nodes.
func (d *Detector) Present() []prospect.Autoscaler {
	switch d.Mode {
	case None:
		return nil
	case Auto:
		return d.signs().Present()
	default:
		return []prospect.Autoscaler{d.Declared()}
	}
}

// Serving returns the autoscaler to ask for a pod's node, or "".
func (d *Detector) Serving(pod *v1.Pod) prospect.Autoscaler {
	if d.Mode != Auto {
		return d.Declared()
	}
	return d.signs().Serving(pod)
}

// CatchUp looks whether an autoscaler has just been installed.
func (d *Detector) CatchUp(ctx context.Context) { d.watcher.CatchUp(ctx) }

func (d *Detector) signs() *prospect.Signs {
	signs := d.watcher.Signs(d.clock.Now())
	d.mu.Lock()
	defer d.mu.Unlock()
	if fleet := d.model.Fleet(); fleet != d.fleet {
		d.fleet = fleet
		d.marks = prospect.Marks{}
		for i := range fleet.Len() {
			d.marks.Add(fleet.Node(i))
		}
	}
	signs.Marks = d.marks
	return &signs
}
