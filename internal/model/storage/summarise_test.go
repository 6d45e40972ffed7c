package storage

import (
	"fmt"
	"slices"
	"testing"
)

func TestASummaryReadsEachItemOnceAndAgreesWithThem(t *testing.T) {
	const items = 100
	var segments Segments[int]
	for i := range items {
		required := []map[string]string{nil, {"zone": fmt.Sprint(i % 4)}, {"zone": fmt.Sprint(i % 4), "host": fmt.Sprint(i)}}[i%3]
		segments.Add(required, i)
	}
	read := 0
	sum := func(values []int) (total int) {
		for _, value := range values {
			total += value
		}
		return total
	}
	summaries := Summarise(&segments, func(values []int) int {
		read += len(values)
		return sum(values)
	})
	for host := range items {
		node := map[string]string{"zone": fmt.Sprint(host % 4), "host": fmt.Sprint(host)}
		near := slices.Collect(summaries.Near(node))
		if want := sum(slices.Collect(segments.Near(node))); sum(near) != want || len(near) > 3 {
			t.Errorf("node %v has the summaries %v, want at most one for each set of keys, with a sum of %d", node, near, want)
		}
	}
	if read != items {
		t.Errorf("%d items were read, of %d", read, items)
	}
}
