package main

import (
	"math"
	"testing"
)

const scrape = `# TYPE wait histogram
wait_bucket{profile="a",result="ok",le="0.001"} 10
wait_bucket{profile="a",result="ok",le="0.002"} 10
wait_bucket{profile="a",result="ok",le="0.004"} 90
wait_bucket{profile="a",result="ok",le="+Inf"} 100
wait_sum{profile="a",result="ok"} 1.5
wait_count{profile="a",result="ok"} 100
wait_bucket{profile="a",result="error",le="0.001"} 7
wait_bucket{profile="a",result="error",le="+Inf"} 7
wait_sum{profile="a",result="error"} 5e-01
wait_more_bucket{result="ok",le="0.001"} 1000
`

func near(a, b float64) bool { return math.Abs(a-b) < 1e-9 }

func TestQuantiles(t *testing.T) {
	h := parseHistogram(scrape, "wait", `result="ok"`)
	for q, want := range map[float64]float64{0.05: 0.0005, 0.1: 0.001, 0.5: 0.003, 0.99: 0.004} {
		if got := h.quantile(q); !near(got, want) {
			t.Errorf("quantile %v is %v, want %v", q, got, want)
		}
	}
	if got := h.minus(h); got.quantile(0.5) != 0 || got.sum != 0 {
		t.Errorf("nothing was observed, but the difference is %v", got)
	}
}

func TestSeriesAddUpAndSubtract(t *testing.T) {
	all := parseHistogram(scrape, "wait", "")
	if all.sum != 2 || all.atMost[0.001] != 17 {
		t.Errorf("got %v, want a sum of 2 and 17 in the first bucket", all)
	}
	if got := all.minus(parseHistogram(scrape, "wait", `result="error"`)); got.sum != 1.5 || got.atMost[math.Inf(1)] != 100 {
		t.Errorf("got %v, want a sum of 1.5 from 100 observations", got)
	}
}
