package state

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/tools/cache"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/utils/clock"

	"berth.dev/berth/internal/scheduler/metrics"
	"berth.dev/berth/internal/scheduler/requeue"
	"berth.dev/berth/internal/scheduler/state/evictions"
	"berth.dev/berth/internal/scheduler/state/gate"
	"berth.dev/berth/internal/scheduler/state/horizon"
	"berth.dev/berth/internal/scheduler/state/ledger"
	"berth.dev/berth/internal/scheduler/state/moves"
	"berth.dev/berth/internal/scheduler/state/notes"
	"berth.dev/berth/internal/scheduler/state/profiles"
	"berth.dev/berth/internal/scheduler/state/promises"
	"berth.dev/berth/internal/source/autoscalers"
	"berth.dev/berth/internal/source/declared"
	"berth.dev/berth/internal/source/objects"
	"berth.dev/berth/internal/source/statefulsets"
	berthconfig "berth.dev/berth/pkg/apis/config/v1"
)

// tick is how often timers are checked, and changed databases derived again while no pod is being scheduled.
const tick = 250 * time.Millisecond

// State is shared by all of Berth's plugins in all profiles of one scheduler. Get it from a [Provider].
type State struct {
	Objects   *objects.Cache
	Profiles  *profiles.Profiles
	Gate      *gate.Gate
	Promises  *promises.Promises
	Ledger    *ledger.Ledger
	Evictions *evictions.Evictions
	Notes     *notes.Notes
	Horizon   *horizon.Horizon
	Moves     *moves.Moves
	Waker     *requeue.Waker
	Clock     clock.PassiveClock

	FirstCycle FirstCycle
	ClaimWatch ClaimWatch
	// OtherSets is nil until a profile is added, and without an API server.
	OtherSets *statefulsets.Watcher

	// handle is that of the first profile. The queue and the waiting pods behind it are the same for all.
	handle fwk.Handle
	logger klog.Logger
	// fixed stands in for the custom resources, in a scheduler without an API server.
	fixed *declared.Resources
	// home is the Provider's Home.
	home func() string
	// mirrors compare the informers with the API server. It is nil without one.
	mirrors *mirrors
	// listed is set once the handlers have seen the informers' first lists, and synced is closed once run has gone over those.
	listed atomic.Bool
	synced chan struct{}
}

func newState(ctx context.Context, handle fwk.Handle, provider *Provider) (*State, error) {
	clock := provider.Clock
	cache, err := objects.NewCache(handle.SharedInformerFactory())
	if err != nil {
		return nil, err
	}
	mirrors, err := newMirrors(ctx, handle, cache, provider.Lapses)
	if err != nil {
		return nil, err
	}
	s := &State{
		Objects:  cache,
		Profiles: profiles.New(),
		Clock:    clock,
		handle:   handle,
		logger:   klog.FromContext(ctx),
		fixed:    provider.Resources,
		home:     provider.Home,
		mirrors:  mirrors,
		synced:   make(chan struct{}),
	}
	activate := func(pod *v1.Pod) { s.Activate(pod) }
	s.Moves = moves.New(ctx, s.moveChanged)
	s.Waker = requeue.New(ctx, s.wake)
	s.Gate = gate.New(ctx, gate.Config{
		Leading:   provider.Leading,
		CatchUp:   s.catchUp,
		IsPending: cache.IsPending,
		Activate:  activate,
		Delayed:   s.warnOfDelay,
	})
	s.Horizon = horizon.New(cache, s.Waker, clock)
	s.Horizon.Autoscalers = provider.Autoscalers
	s.Ledger = ledger.New(cache, clock, func(class string, bytes int64) {
		s.Waker.Offer(requeue.DiskIn(class), bytes)
	})
	quotas := objects.NewQuotas(handle.ClientSet())
	s.Promises = promises.New(promises.Config{
		Objects:  cache,
		Quotas:   quotas,
		Profiles: s.Profiles,
		Ledger:   s.Ledger,
		Waker:    s.Waker,
		Permits:  handle,
		Clock:    clock,
		Logger:   s.logger,
		IsMoving: s.isMoving,
	})
	s.Evictions = evictions.New(evictions.Config{
		Objects:  cache,
		Profiles: s.Profiles,
		Promises: s.Promises,
		Waker:    s.Waker,
		Clock:    clock,
	})

	if err := s.followMembers(ctx, provider.Leading); err != nil {
		return nil, err
	}

	handlersSynced, err := s.addHandlers(handle.SharedInformerFactory())
	if err != nil {
		return nil, fmt.Errorf("adding event handlers: %w", err)
	}
	metrics.Register(s.holdings)
	go s.run(ctx, handlersSynced, quotas, provider.Leading)
	return s, nil
}

// AddProfile makes Berth keep seats for the pods of a profile. Call it from a plugin's factory. The first call starts the
// watches of custom resources, which a scheduler that places no members does not need.
func (s *State) AddProfile(ctx context.Context, name string, args *berthconfig.BerthPlacementArgs) error {
	isFirst := s.Profiles.Len() == 0
	if err := s.Profiles.Add(name, args); err != nil {
		return err
	}
	if !isFirst {
		return nil
	}
	resources, err := s.openResources(ctx)
	if err != nil {
		return fmt.Errorf("watching custom resources: %w", err)
	}
	s.Profiles.Resources = resources
	if server := s.handle.KubeConfig(); server != nil {
		s.Horizon.Autoscalers, err = autoscalers.Watch(ctx, server)
		if err != nil {
			return fmt.Errorf("watching autoscalers: %w", err)
		}
		s.Horizon.Autoscalers.Home = s.home
		if err := s.Moves.Watch(ctx, server); err != nil {
			return err
		}
	}
	s.Objects.PassingTaints = args.PassingTaints
	s.Objects.Recognisers = s.Profiles.Recognisers()
	s.Objects.Declared = resources.Declared
	s.Objects.Policies = resources.Policies
	s.Objects.Gang = resources.MinMember
	return s.watchOtherSets(ctx)
}

func (s *State) openResources(ctx context.Context) (*declared.Resources, error) {
	server := s.handle.KubeConfig()
	if server == nil {
		return s.fixed, nil
	}
	return declared.Watch(ctx, server, s.policiesChanged)
}

func (s *State) run(ctx context.Context, handlersSynced []cache.InformerSynced, quotas *objects.Quotas, leading <-chan struct{}) {
	if !cache.WaitForCacheSync(ctx.Done(), handlersSynced...) {
		return
	}
	s.OtherSets.AwaitFirstRead(ctx)
	s.Moves.AwaitFirstRead(ctx)
	go quotas.Run(ctx, s.Promises.QuotaChanged)
	s.listed.Store(true)
	// A claim that was listed before its node or its volume could not be charged then.
	for _, obj := range s.Objects.Claims.List() {
		claim := obj.(*v1.PersistentVolumeClaim)
		s.Ledger.ObserveClaim(claim)
		s.revisitUsersOf(claim)
	}
	close(s.synced)

	wait.UntilWithContext(ctx, func(context.Context) {
		s.Ledger.Expire()
		s.warnOfUnmetGrowth(leading)
		s.Promises.Tick()
		s.Evictions.Expire()
		s.Horizon.Tick()
		s.Moves.Tick(s.Clock.Now())
	}, tick)
}

// Sync brings the state up to date with the events so far. At start-up the scheduler waits for its own handlers, but not
// for a plugin's, so the first call waits for those.
func (s *State) Sync(ctx context.Context) error {
	select {
	case <-s.synced:
	case <-ctx.Done():
		return ctx.Err()
	}
	s.Promises.RefreshMarked()
	return nil
}

// Activate has pods tried again at once, without their back-off. It takes the queue's lock, under which the queue calls
// plugins, so the caller must hold none.
func (s *State) Activate(pods ...*v1.Pod) {
	byUID := make(map[string]*v1.Pod, len(pods))
	for _, pod := range pods {
		byUID[string(pod.UID)] = pod
	}
	s.handle.Activate(s.logger, byUID)
}

// holdings reads the gauges for the metrics.
func (s *State) holdings() metrics.Holdings {
	counts := s.Promises.Count()
	holdings := metrics.Holdings{
		Reservations: counts.Reserved,
		Waiting:      counts.Waiting,
		PlannedSeats: counts.PlannedSeats,
		AbsentSeats:  counts.AbsentSeats,
		Delayed:      s.Gate.CountDelayed(),
		InFlight:     map[string]int64{},

		PoliciesReadable: s.Profiles.Resources.PoliciesReadable(),
	}
	// Only the classes that exist get a series, so a claim cannot make one by naming another.
	inFlight := s.Ledger.InFlight()
	for _, class := range s.Objects.Classes() {
		holdings.InFlight[class.Name] = inFlight[class.Name]
	}
	return holdings
}
