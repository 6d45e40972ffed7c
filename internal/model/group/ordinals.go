package group

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// An ordinal is the number at the end of a member's name, such as the 2 of "db-2". A group usually grows and shrinks at
// its highest ordinal, so members are kept in that order. The database's shape can give another.

// noOrdinal is the ordinal of a name that does not end in a number.
const noOrdinal = -1

// Ordinals returns the ordinals that a StatefulSet's spec asks for: from first up to, but not including, end.
func Ordinals(set *appsv1.StatefulSet) (first, end int) {
	if set.Spec.Ordinals != nil {
		first = int(set.Spec.Ordinals.Start)
	}
	return first, first + int(ptr.Deref(set.Spec.Replicas, 1))
}

// PodName returns the name that a StatefulSet gives its pod of an ordinal.
func PodName(set *appsv1.StatefulSet, ordinal int) string {
	return set.Name + "-" + strconv.Itoa(ordinal)
}

// TemplateClaimName returns the name that a StatefulSet gives the claim of a template, for one of its pods.
func TemplateClaimName(template *v1.PersistentVolumeClaim, podName string) string {
	return template.Name + "-" + podName
}

// splitOrdinal splits "db-2" into "db" and 2. A name that is only a number has an empty prefix. A name without an
// ordinal is returned whole, with noOrdinal.
func splitOrdinal(name string) (prefix string, ordinal int) {
	dash := strings.LastIndexByte(name, '-')
	digits := name[dash+1:]
	if digits == "" {
		return name, noOrdinal
	}
	// Atoi would accept "+2" and "02", which no controller writes.
	startsWithDigit := '0' <= digits[0] && digits[0] <= '9'
	padded := len(digits) > 1 && digits[0] == '0'
	if !startsWithDigit || padded {
		return name, noOrdinal
	}
	ordinal, err := strconv.Atoi(digits)
	if err != nil {
		return name, noOrdinal
	}
	return name[:max(dash, 0)], ordinal
}

// compareOrdinals orders members by ordinal, and then by name. Those without an ordinal come first.
func compareOrdinals(a, b *Member) int {
	return cmp.Or(cmp.Compare(a.ordinal, b.ordinal), cmp.Compare(a.Name, b.Name))
}

// scaleDown returns the order in which the database's members are removed.
func (d *Database) scaleDown() berth.ScaleDown {
	return ptr.Deref(d.Shape.ScaleDown, berth.ScaleDown{Removes: berth.RemovesHighest})
}

// ordinalOf returns the ordinal of a member whose pod or claim has the given labels.
func (d *Database) ordinalOf(member string, labels map[string]string) int {
	_, ordinal := splitOrdinal(cmp.Or(labels[d.scaleDown().OrdinalLabel], member))
	return ordinal
}

// sortForScaleDown puts last the members that a scale-down removes first.
func (d *Database) sortForScaleDown() {
	slices.SortFunc(d.Members, compareOrdinals)
	if d.scaleDown().Removes == berth.RemovesLowest {
		slices.Reverse(d.Members)
	}
}

// ScaleDownCaveat says that no layout can allow for the database's scale-down, or is empty if one can.
func (d *Database) ScaleDownCaveat() string {
	if d.scaleDown().Removes != berth.RemovesAny {
		return ""
	}
	return "its operator removes members in no known order, so any scale-down can leave it uneven"
}
