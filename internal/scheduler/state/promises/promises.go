package promises

import (
	"sync"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/utils/clock"

	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/scheduler/requeue"
	"berth.dev/berth/internal/scheduler/state/filters"
	"berth.dev/berth/internal/scheduler/state/ledger"
	"berth.dev/berth/internal/scheduler/state/profiles"
	"berth.dev/berth/internal/source/objects"
)

// Permits finds the pods that the framework holds at Permit. A plugin's handle is one.
type Permits interface {
	GetWaitingPod(uid types.UID) fwk.WaitingPod
}

// Config is what Promises work with.
type Config struct {
	Objects  *objects.Cache
	Quotas   *objects.Quotas
	Profiles *profiles.Profiles
	Ledger   *ledger.Ledger
	Waker    *requeue.Waker
	Permits  Permits
	Clock    clock.PassiveClock
	Logger   klog.Logger
	// IsMoving reports whether a MemberMove still wants room. It is called with the lock held.
	IsMoving func(group.Key, types.UID) bool
}

// Promises are all the seats, reservations and waits of one scheduler. It is safe for concurrent use.
type Promises struct {
	objects  *objects.Cache
	quotas   *objects.Quotas
	profiles *profiles.Profiles
	ledger   *ledger.Ledger
	waker    *requeue.Waker
	permits  Permits
	clock    clock.PassiveClock
	logger   klog.Logger
	isMoving func(group.Key, types.UID) bool

	// filters are by profile. They are added while the plugins are made, and only read from then on.
	filters map[string]func() *filters.Set

	marks marks

	mu           sync.RWMutex
	records      map[group.Key]*record
	nodes        map[string]*nodeRecord
	reservations map[types.UID]*reservation
	// timed are the records that may have a timer running. A tick visits only these.
	timed sets.Set[*record]
	// stranded are the databases with a member whose data no node reaches. Any new node may be the one that does.
	stranded sets.Set[group.Key]
	// farReaching are the seats whose anti-affinity is about wider domains than a node.
	farReaching sets.Set[*seat]
	// unbounded are the namespaces that have changed since their seats were last held to their quotas.
	unbounded sets.Set[string]
	// holds counts the planned seats so far, to name their holds in the ledger.
	holds int64
	// lastTick is zero before the first.
	lastTick time.Time
}

// New returns no promises.
func New(config Config) *Promises {
	return &Promises{
		objects:      config.Objects,
		quotas:       config.Quotas,
		filters:      map[string]func() *filters.Set{},
		profiles:     config.Profiles,
		ledger:       config.Ledger,
		waker:        config.Waker,
		permits:      config.Permits,
		clock:        config.Clock,
		logger:       config.Logger,
		isMoving:     config.IsMoving,
		records:      map[group.Key]*record{},
		nodes:        map[string]*nodeRecord{},
		reservations: map[types.UID]*reservation{},
		timed:        sets.New[*record](),
		stranded:     sets.New[group.Key](),
		farReaching:  sets.New[*seat](),
		unbounded:    sets.New[string](),
	}
}

// AddProfile has a profile's own filters judge what its pods take from promises. Call it from each plugin's factory.
func (p *Promises) AddProfile(handle fwk.Handle) error {
	set, err := filters.Of(handle)
	if err != nil {
		return err
	}
	p.filters[handle.ProfileName()] = set
	return nil
}

// FiltersOf returns the filters of the profile that is scheduling a pod.
func (p *Promises) FiltersOf(pod *v1.Pod) *filters.Set {
	set := p.filters[pod.Spec.SchedulerName]
	if set == nil {
		return &filters.Set{}
	}
	return set()
}

// Subject is the pod that a promise is asked for.
type Subject struct {
	Pod *v1.Pod
	// Key names its database, as objects.Cache.KeyOf does. Member is empty for a pod that is no member.
	Key    group.Key
	Member string
	// Move is the MemberMove whose successor it is, if any. That one's seat is its own, whatever its name.
	Move types.UID
}

// lockToDerive takes the lock for a step that may derive a database. That needs the fleet, and building one costs a pass
// over all nodes, so any build that is due happens before the lock is taken.
func (p *Promises) lockToDerive() {
	p.objects.Fleet()
	p.mu.Lock()
}

// Tick derives the marked databases again, and runs the timers on to the clock's time. Call it several times a second.
func (p *Promises) Tick() {
	p.RefreshMarked()
	p.boundByQuotas()

	p.lockToDerive()
	defer p.mu.Unlock()
	now := p.clock.Now()
	var elapsed time.Duration
	if !p.lastTick.IsZero() {
		elapsed = now.Sub(p.lastTick)
	}
	p.lastTick = now

	for rec := range p.timed {
		p.ageSeats(rec, elapsed)
		p.timeWaits(rec, now)
		p.expireLeftOut(rec, now)
		if !rec.hasTimer() {
			p.timed.Delete(rec)
		}
	}
}

// Counts is how much is promised at one moment.
type Counts struct {
	// Reserved are the pods between Reserve and their binding, and Waiting those of them at Permit.
	Reserved, Waiting int
	// PlannedSeats are for members without data, and AbsentSeats for members with data on one node but no pod.
	PlannedSeats, AbsentSeats int
}

// Count returns how much is promised now.
func (p *Promises) Count() Counts {
	p.mu.RLock()
	defer p.mu.RUnlock()
	counts := Counts{Reserved: len(p.reservations)}
	for _, rec := range p.records {
		counts.Waiting += rec.waiting()
		counts.PlannedSeats += len(rec.moves)
		for _, s := range rec.seats {
			switch {
			case s.phase == seatPlanned:
				counts.PlannedSeats++
			case s.phase == seatAbsent && s.node != "":
				counts.AbsentSeats++
			}
		}
	}
	return counts
}
