package report

import (
	"slices"
)

// runs are the repeats of one measurement.
type runs[T any] []T

// spread is one figure over some runs. It is zero if there are none.
type spread struct{ median, least, most float64 }

func (r runs[T]) of(figure func(T) float64) spread {
	if len(r) == 0 {
		return spread{}
	}
	values := make([]float64, len(r))
	for i, run := range r {
		values[i] = figure(run)
	}
	slices.Sort(values)
	last := len(values) - 1
	return spread{median: (values[last/2] + values[(last+1)/2]) / 2, least: values[0], most: values[last]}
}

// against returns the ratio of two medians, or 0 if either was not measured.
func (r runs[T]) against(other runs[T], figure func(T) float64) float64 {
	if len(r) == 0 || len(other) == 0 {
		return 0
	}
	return r.of(figure).median / other.of(figure).median
}

func (s spread) times(factor float64) spread {
	return spread{median: s.median * factor, least: s.least * factor, most: s.most * factor}
}

// String gives the median, and the range unless that is one value.
func (s spread) String() string {
	if figure(s.least) == figure(s.most) {
		return figure(s.median)
	}
	return figure(s.median) + " (" + figure(s.least) + "–" + figure(s.most) + ")"
}

func only[T any](items []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !keep(item) })
}

// grouped divides items by a comparable key, in the order in which the keys first come.
func grouped[T any](items []T, keyOf func(T) any) []runs[T] {
	var groups []runs[T]
	positions := map[any]int{}
	for _, item := range items {
		key := keyOf(item)
		if _, known := positions[key]; !known {
			positions[key] = len(groups)
			groups = append(groups, nil)
		}
		groups[positions[key]] = append(groups[positions[key]], item)
	}
	return groups
}
