package policy

import (
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"berth.dev/berth/internal/model/topology"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// maxReturnTimeout is the CRD's limit.
const maxReturnTimeout = 7 * 24 * time.Hour

// Validate checks a policy in the scheduler's configuration as the API server checks a PlacementPolicy.
func Validate(path *field.Path, p berth.Placement) field.ErrorList {
	errs := ValidateLevels(path.Child("levels"), p.Levels)
	if p.Quorum != "" {
		errs = append(errs, ValidateQuorum(path.Child("quorum"), p.Quorum)...)
	}
	if p.Enforcement != "" {
		errs = append(errs, oneOf(path.Child("enforcement"), p.Enforcement,
			berth.EnforcementRequired, berth.EnforcementPreferred)...)
	}
	if p.Start != "" {
		errs = append(errs, oneOf(path.Child("start"), p.Start, berth.StartQuorum, berth.StartAll, berth.StartAny)...)
	}
	if p.Survive != "" && p.Survive != berth.SurviveNone {
		errs = append(errs, oneOf(path.Child("survive"), string(p.Survive), levelKeys(p.Levels)...)...)
	}
	if timeout := p.ReturnTimeout; timeout != nil && (timeout.Duration < 0 || timeout.Duration > maxReturnTimeout) {
		errs = append(errs, field.Invalid(path.Child("returnTimeout"), timeout.Duration.String(), "must be from 0s to 168h"))
	}
	return errs
}

// ValidateQuorum checks that a quorum is one of the known kinds.
func ValidateQuorum(path *field.Path, quorum berth.Quorum) field.ErrorList {
	return oneOf(path, quorum, berth.QuorumMajority, berth.QuorumAnyCopy, berth.QuorumSharded)
}

// ValidateLevels checks a list of levels, which may be empty.
func ValidateLevels(path *field.Path, levels []berth.LabelKey) field.ErrorList {
	if len(levels) > topology.MaxLevels {
		return field.ErrorList{field.TooMany(path, len(levels), topology.MaxLevels)}
	}
	var errs field.ErrorList
	for i, level := range levels {
		errs = append(errs, metavalidation.ValidateLabelName(string(level), path.Index(i))...)
		if slices.Index(levels, level) < i {
			errs = append(errs, field.Duplicate(path.Index(i), level))
		} else if level == v1.LabelHostname && i < len(levels)-1 {
			errs = append(errs, field.Invalid(path.Index(i), level, "must come last: levels go from widest to narrowest"))
		}
	}
	return errs
}

func oneOf[T ~string](path *field.Path, value T, valid ...T) field.ErrorList {
	if slices.Contains(valid, value) {
		return nil
	}
	return field.ErrorList{field.NotSupported(path, value, valid)}
}
