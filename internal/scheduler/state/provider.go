package state

import (
	"cmp"
	"context"
	"sync"

	"k8s.io/client-go/informers"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/utils/clock"

	"berth.dev/berth/internal/source/autoscalers"
	"berth.dev/berth/internal/source/config"
	"berth.dev/berth/internal/source/declared"
)

// Provider gives the plugins of one scheduler the same State. The framework makes each plugin of each profile on its
// own, and offers them no place to share. Set the fields before the first call of For. The zero value is ready to use.
type Provider struct {
	// Clock times seats, charges and waits at Permit. The default is the real one.
	Clock clock.PassiveClock
	// Resources are the policies and the operators' resources of a scheduler that has no API server. The default is none.
	Resources *declared.Resources
	// Autoscalers are their objects, for such a scheduler too. The default is none.
	Autoscalers *autoscalers.Watcher
	// Leading is closed once the scheduler holds its lease. Without it, the scheduler is taken to lead.
	Leading <-chan struct{}
	// Lapses counts how often it has lost touch with the API server since. The default is never.
	Lapses func() int
	// Namespace is Berth's own, where berth-controller runs. It may be set until the scheduler runs. The default is berth-system.
	Namespace string

	mu sync.Mutex
	// states are keyed by the informer factory, of which each scheduler has one.
	states map[informers.SharedInformerFactory]*State
}

// Default serves the plugins' exported New functions, whose signature has no room for a Provider. It is for those who
// compile the plugins into a scheduler of their own. Berth's programs and tests each pass one.
var Default = &Provider{}

// For returns the State of the scheduler that a handle belongs to. Call it from a plugin's factory. The first call makes
// the State, which lasts until that call's context ends.
func (p *Provider) For(ctx context.Context, handle fwk.Handle) (*State, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	factory := handle.SharedInformerFactory()
	if s := p.states[factory]; s != nil {
		return s, s.Promises.AddProfile(handle)
	}

	p.setDefaults()
	s, err := newState(ctx, handle, p)
	if err != nil {
		return nil, err
	}
	p.states[factory] = s
	context.AfterFunc(ctx, func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		delete(p.states, factory)
	})
	return s, s.Promises.AddProfile(handle)
}

// Home returns Berth's own namespace. The plugins are made before that is known, so they must not keep the result.
func (p *Provider) Home() string { return cmp.Or(p.Namespace, config.LeaseNamespace) }

func (p *Provider) setDefaults() {
	if p.Clock == nil {
		p.Clock = clock.RealClock{}
	}
	if p.Resources == nil {
		p.Resources = declared.Fixed(nil)
	}
	if p.Autoscalers == nil {
		p.Autoscalers = autoscalers.Fixed(nil)
	}
	if p.Lapses == nil {
		p.Lapses = func() int { return 0 }
	}
	if p.states == nil {
		p.states = map[informers.SharedInformerFactory]*State{}
	}
}
