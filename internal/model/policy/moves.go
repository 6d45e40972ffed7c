package policy

import (
	"cmp"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

const (
	defaultSettle        = 2 * time.Minute
	defaultLostAfter     = 10 * time.Minute
	defaultStallAfter    = time.Hour
	defaultKeepOldVolume = 24 * time.Hour
	// longestOfMoves is the CRD's limit on each of those.
	longestOfMoves = 365 * 24 * time.Hour
)

// Moves is a policy's block of that name, with the defaults filled in.
type Moves struct {
	Allow         berth.Consent
	Settle        time.Duration
	LostAfter     time.Duration
	StallAfter    time.Duration
	KeepOldVolume time.Duration
	// ReadyMeansCaughtUp is nil if the policy does not say.
	ReadyMeansCaughtUp *bool
}

// Allows reports whether the consent goes as far as the one given.
func (m Moves) Allows(wanted berth.Consent) bool {
	extent := map[berth.Consent]int{berth.AllowOnRequest: 1, berth.AllowReplaceLost: 2, berth.AllowAutomatic: 3}
	return extent[m.Allow] >= extent[wanted]
}

// AllowsMoves reports whether the policy itself allows any.
func (p *Policy) AllowsMoves() bool {
	return p.Err == nil && completeMoves(p.Spec.Moves).Allows(berth.AllowOnRequest)
}

func completeMoves(spec *berth.Moves) Moves {
	given := ptr.Deref(spec, berth.Moves{})
	or := func(duration *metav1.Duration, fallback time.Duration) time.Duration {
		return ptr.Deref(duration, metav1.Duration{Duration: fallback}).Duration
	}
	return Moves{
		Allow:              cmp.Or(given.Allow, berth.AllowNever),
		Settle:             or(given.Settle, defaultSettle),
		LostAfter:          or(given.LostAfter, defaultLostAfter),
		StallAfter:         or(given.StallAfter, defaultStallAfter),
		KeepOldVolume:      or(given.KeepOldVolume, defaultKeepOldVolume),
		ReadyMeansCaughtUp: given.ReadyMeansCaughtUp,
	}
}

// validateMoves checks the block, which may be nil, of a policy with the given selector.
func validateMoves(path *field.Path, spec *berth.Moves, selects selector) field.ErrorList {
	moves := completeMoves(spec)
	errs := oneOf(path.Child("allow"), moves.Allow, berth.AllowNever, berth.AllowOnRequest, berth.AllowReplaceLost, berth.AllowAutomatic)
	if moves.Allows(berth.AllowOnRequest) && selects.empty() {
		errs = append(errs, field.Forbidden(path.Child("allow"), "needs a spec.selector"))
	}
	check := func(name string, duration time.Duration) {
		if duration < 0 || duration > longestOfMoves {
			errs = append(errs, field.Invalid(path.Child(name), duration.String(), "must be from 0s to 8760h"))
		}
	}
	check("settle", moves.Settle)
	check("lostAfter", moves.LostAfter)
	check("stallAfter", moves.StallAfter)
	check("keepOldVolume", moves.KeepOldVolume)
	return errs
}
