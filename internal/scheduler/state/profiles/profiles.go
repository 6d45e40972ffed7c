// Package profiles owns what is asked of members: the scheduler's profiles with their default policies, and the custom
// resources that override those.
//
// Profiles are added while the plugins are made, before any informer runs. From then on everything is only read, so
// there is no lock.
package profiles

import (
	"errors"
	"reflect"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/model/policy"
	"berth.dev/berth/internal/model/recognise"
	"berth.dev/berth/internal/source/declared"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
	berthconfig "berth.dev/berth/pkg/apis/config/v1"
)

// Profiles are those of one scheduler that have BerthPlacement.
type Profiles struct {
	// Resources are the policies, PodGroups and operators' resources. It is never nil.
	Resources *declared.Resources

	// defaults has the default policy of each profile, by scheduler name.
	defaults    map[string]berth.Placement
	shared      shared
	recognisers recognise.Set
	// first is the name of the one that was added first.
	first string
}

// shared are the arguments that must be the same in every profile, because profiles share their members and their seats.
type shared struct {
	recognisers   []berthconfig.Recogniser
	passingTaints []string
	seatTimeout   time.Duration
}

// New returns no profiles, and no custom resources.
func New() *Profiles {
	return &Profiles{Resources: declared.Fixed(nil), defaults: map[string]berth.Placement{}}
}

// Add adds a profile. Its arguments must have their defaults.
func (p *Profiles) Add(name string, args *berthconfig.BerthPlacementArgs) error {
	given := shared{recognisers: args.Recognisers, passingTaints: args.PassingTaints, seatTimeout: args.SeatTimeout.Duration}
	if p.Len() == 0 {
		recognisers, err := recognise.New(field.NewPath("recognisers"), args.Recognisers)
		if err != nil {
			return err
		}
		p.shared = given
		p.first = name
		p.recognisers = recognisers
	}
	if !reflect.DeepEqual(p.shared, given) {
		return errors.New("passingTaints, recognisers and seatTimeout must be the same in every profile")
	}
	p.defaults[name] = args.DefaultPolicy
	return nil
}

// Len returns the number of profiles.
func (p *Profiles) Len() int { return len(p.defaults) }

// Recognisers returns the user's and the built-in ones.
func (p *Profiles) Recognisers() recognise.Set { return p.recognisers }

// SeatTimeout returns how long room is kept for a member that has no pod.
func (p *Profiles) SeatTimeout() time.Duration { return p.shared.seatTimeout }

// Serves reports whether a pod names one of the profiles.
func (p *Profiles) Serves(pod *v1.Pod) bool {
	_, served := p.defaults[pod.Spec.SchedulerName]
	return served
}

// Placing returns the profile that will place the next pod of a member that moves, or "". One of the default scheduler's may move
// only if the webhook hands it over.
func (p *Profiles) Placing(pod *v1.Pod) string {
	switch name := pod.Spec.SchedulerName; {
	case p.Serves(pod):
		return name
	case name == "" || name == v1.DefaultSchedulerName:
		return p.first
	default:
		return ""
	}
}

// Policy returns what governs a member's pod.
func (p *Profiles) Policy(db *group.Database, pod *v1.Pod) policy.Effective {
	return policy.Resolve(p.Resources.Policies(pod.Namespace), p.defaults[pod.Spec.SchedulerName], db.Operator(), pod.Labels)
}

// NeedsUnknown reports whether a database may need more members than can be read just now. A policy's quorum can
// raise that number too.
func (p *Profiles) NeedsUnknown(db *group.Database) bool {
	resourceUnlisted := db.Recogniser.ReadsNeed() && p.Resources.SizeUnlisted(db.Recogniser)
	sizeUnseen := !db.Declared && len(db.OtherSetsUnseen()) > 0
	return resourceUnlisted || sizeUnseen || p.Resources.PoliciesUnlisted() || db.NeedsUnseen()
}

// SizeUnreadable returns why the operator's resource that declares a database's size cannot be read, or nil.
func (p *Profiles) SizeUnreadable(db *group.Database) error {
	if !db.Recogniser.ReadsSize() {
		return nil
	}
	return p.Resources.SizeUnreadable(db.Recogniser)
}

// Levels returns the levels over which a pod's group is spread.
func (p *Profiles) Levels(db *group.Database, pod *v1.Pod) []string { return p.Policy(db, pod).Levels }
