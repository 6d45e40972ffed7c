package policy

import (
	"cmp"
	"reflect"

	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// HasShape reports whether the policy says anything of how a database keeps its copies.
func (p *Policy) HasShape() bool { return !reflect.ValueOf(p.Spec.Shape).IsZero() }

// FillShape gives a shape the fields that it leaves out and another sets. Shards and copies exclude each other, and so count
// as one field.
func FillShape(shape, other berth.Shape) berth.Shape {
	if shape.Shards == nil && shape.Copies == nil {
		shape.Shards = other.Shards
		shape.Copies = other.Copies
	}
	if len(shape.BootstrapLabels) == 0 {
		shape.BootstrapLabels = other.BootstrapLabels
	}
	shape.Needed = cmp.Or(shape.Needed, other.Needed)
	shape.ScaleDown = cmp.Or(shape.ScaleDown, other.ScaleDown)
	return shape
}

// ValidateShape checks the shape of a policy or a recogniser. computed is true if an expression gives each member's shard.
func ValidateShape(path *field.Path, shape berth.Shape, computed bool) field.ErrorList {
	var errs field.ErrorList
	if shape.Shards != nil {
		errs = append(errs, validateShards(path.Child("shards"), shape.Shards, computed)...)
	}
	if shape.Copies != nil {
		errs = append(errs, metavalidation.ValidateLabelName(shape.Copies.Label, path.Child("copies", "label"))...)
		errs = append(errs, validateCount(path.Child("copies", "count"), shape.Copies.Count)...)
	}
	if shape.Copies != nil && (shape.Shards != nil || computed) {
		errs = append(errs, field.Forbidden(path.Child("copies"), "cannot be set together with shards"))
	}
	if shape.Needed < 0 {
		errs = append(errs, field.Invalid(path.Child("needed"), shape.Needed, "must be 1 or more"))
	}
	for i, key := range shape.BootstrapLabels {
		errs = append(errs, metavalidation.ValidateLabelName(key, path.Child("bootstrapLabels").Index(i))...)
	}
	if shape.ScaleDown != nil {
		errs = append(errs, validateScaleDown(path.Child("scaleDown"), shape.ScaleDown)...)
	}
	return errs
}

func validateShards(path *field.Path, shards *berth.Shards, computed bool) field.ErrorList {
	errs := validateCount(path.Child("count"), shards.Count)
	ways := 0
	for _, isSet := range []bool{shards.Label != "", shards.Count != 0, len(shards.Ordinals) > 0, computed} {
		if isSet {
			ways++
		}
	}
	switch {
	case ways > 1 && computed:
		errs = append(errs, field.Forbidden(path, "must have none of label, count and ordinals, since there is shardOf"))
	case ways != 1:
		errs = append(errs, field.Required(path, "must have exactly one of label, count and ordinals"))
	}
	if shards.Label != "" {
		errs = append(errs, metavalidation.ValidateLabelName(shards.Label, path.Child("label"))...)
	}
	if shards.Primaries != "" {
		errs = append(errs, ValidateQuorum(path.Child("primaries"), shards.Primaries)...)
	}
	return append(errs, validateOrdinals(path.Child("ordinals"), shards.Ordinals)...)
}

func validateOrdinals(path *field.Path, shards [][]int32) field.ErrorList {
	if len(shards) > berth.MaxShards {
		return field.ErrorList{field.TooMany(path, len(shards), berth.MaxShards)}
	}
	earlier := sets.New[int32]()
	for i, ordinals := range shards {
		for _, ordinal := range ordinals {
			if ordinal < 0 || earlier.Has(ordinal) {
				return field.ErrorList{field.Invalid(path.Index(i), ordinal, "must have each ordinal in one shard, and none below 0")}
			}
		}
		earlier.Insert(ordinals...)
	}
	return nil
}

// validateCount accepts 0, which is a count that is left out.
func validateCount(path *field.Path, count int32) field.ErrorList {
	if count < 0 || count > berth.MaxShards {
		return field.ErrorList{field.Invalid(path, count, validation.InclusiveRangeError(1, berth.MaxShards))}
	}
	return nil
}

func validateScaleDown(path *field.Path, order *berth.ScaleDown) field.ErrorList {
	errs := oneOf(path.Child("removes"), order.Removes, berth.RemovesHighest, berth.RemovesLowest, berth.RemovesAny)
	if order.OrdinalLabel != "" {
		errs = append(errs, metavalidation.ValidateLabelName(order.OrdinalLabel, path.Child("ordinalLabel"))...)
	}
	return errs
}
