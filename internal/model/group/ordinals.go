package group

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// An ordinal is the number at the end of a member's name, such as the 2 of "db-2". A group usually grows and shrinks at
// its highest ordinal, so members are kept in that order. The database's shape can give another.

// noOrdinal is the ordinal of a name that does not end in a number.
const noOrdinal = -1

// Ordinals are those that a StatefulSet asks for: Count of them, from Start on. A set of [OtherSets] may skip some.
type Ordinals struct {
	Start, Count int
	// skipped are in order, apart from each other, and not below Start.
	skipped []OrdinalRange
}

// OrdinalRange is the ordinals from First to Last, both included.
type OrdinalRange struct{ First, Last int }

// skippedKey is the annotation in which a converted set has its skipped ordinals, as in "1-1,4-6". It is never stored.
const skippedKey = "berth.dev/skipped-ordinals"

// mostRanges is enough for any group that Berth places, since a member lies between each two.
const mostRanges = 2*MaxMembers + 1

// OrdinalsOf returns the ordinals that a StatefulSet's spec asks for.
func OrdinalsOf(set *appsv1.StatefulSet) Ordinals { return NewSetNote(set).Ordinals() }

// Skip has a set that is converted from one of [OtherSets] skip ordinals. The ranges may overlap, and be in any order.
func Skip(set *appsv1.StatefulSet, ranges []OrdinalRange) {
	var texts []string
	for _, r := range tidy(ranges, NewSetNote(set).Start) {
		texts = append(texts, strconv.Itoa(r.First)+"-"+strconv.Itoa(r.Last))
	}
	metav1.SetMetaDataAnnotation(&set.ObjectMeta, skippedKey, strings.Join(texts, ","))
}

// skippedBy does not believe the annotation on one of Kubernetes' own sets, which skips nothing.
func skippedBy(set *appsv1.StatefulSet) string {
	if SetResource(set.APIVersion) == ownSets {
		return ""
	}
	return set.Annotations[skippedKey]
}

// SameSpec reports whether two versions of a set ask for the same. Skipping an ordinal need not change the generation.
func SameSpec(a, b *appsv1.StatefulSet) bool {
	return a.Generation == b.Generation && skippedBy(a) == skippedBy(b)
}

// ParseOrdinalRange reads "4" or "4-6".
func ParseOrdinalRange(text string) (r OrdinalRange, ok bool) {
	from, to, isRange := strings.Cut(text, "-")
	if !isRange {
		to = from
	}
	first, firstErr := strconv.ParseInt(strings.TrimSpace(from), 10, 32)
	last, lastErr := strconv.ParseInt(strings.TrimSpace(to), 10, 32)
	return OrdinalRange{First: int(first), Last: int(last)}, firstErr == nil && lastErr == nil && first <= last
}

// Ordinals returns those that the set asked for. A range that is damaged skips nothing.
func (n SetNote) Ordinals() Ordinals {
	o := Ordinals{Start: n.Start, Count: n.Replicas}
	if n.Skipped == "" {
		return o
	}
	for text := range strings.SplitSeq(n.Skipped, ",") {
		if r, ok := ParseOrdinalRange(text); ok {
			o.skipped = append(o.skipped, r)
		}
	}
	o.skipped = tidy(o.skipped, o.Start)
	return o
}

// tidy sorts and joins ranges, and drops what lies below start or beyond any group.
func tidy(ranges []OrdinalRange, start int) []OrdinalRange {
	var tidied []OrdinalRange
	for _, r := range slices.SortedFunc(slices.Values(ranges), func(a, b OrdinalRange) int { return cmp.Compare(a.First, b.First) }) {
		last := len(tidied) - 1
		switch {
		case r.Last < start:
		case last >= 0 && r.First <= tidied[last].Last+1:
			tidied[last].Last = max(tidied[last].Last, r.Last)
		default:
			tidied = append(tidied, OrdinalRange{First: max(r.First, start), Last: r.Last})
		}
	}
	return tidied[:min(len(tidied), mostRanges)]
}

// List returns the ordinals in order. It stops at one more than MaxMembers, which shows that a group is too large.
func (o Ordinals) List() []int {
	list := make([]int, min(max(o.Count, 0), MaxMembers+1))
	next := o.Start
	ahead := o.skipped
	for i := range list {
		if len(ahead) > 0 && ahead[0].First == next {
			next = ahead[0].Last + 1
			ahead = ahead[1:]
		}
		list[i] = next
		next++
	}
	return list
}

// Has reports whether the set asks for an ordinal.
func (o Ordinals) Has(ordinal int) bool {
	position, ever := o.position(ordinal)
	return ever && position < o.Count
}

// position returns how many ordinals come before the given one. ever is false if the set would not have it at any size.
func (o Ordinals) position(ordinal int) (position int, ever bool) {
	position = ordinal - o.Start
	for _, r := range o.skipped {
		if r.First > ordinal {
			break
		}
		if r.Last >= ordinal {
			return 0, false
		}
		position -= r.Last - r.First + 1
	}
	return position, position >= 0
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
