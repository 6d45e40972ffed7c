package main

import (
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"berth.dev/berth/test/perf/report"
)

// histogram is a Prometheus histogram.
type histogram struct {
	// atMost counts the observations up to each bound.
	atMost map[float64]float64
	sum    float64
}

// parseHistogram adds up the series of a histogram, in Prometheus's text format, whose labels contain label.
func parseHistogram(metrics, name, label string) histogram {
	h := histogram{atMost: map[float64]float64{}}
	for line := range strings.Lines(metrics) {
		series, found := strings.CutPrefix(strings.TrimSpace(line), name)
		if !found || !strings.Contains(series, label) {
			continue
		}
		value, err := strconv.ParseFloat(series[strings.LastIndexByte(series, ' ')+1:], 64)
		if err != nil {
			continue
		}
		if strings.HasPrefix(series, "_sum") {
			h.sum += value
		}
		if bound, ok := bucketBound(series); ok {
			h.atMost[bound] += value
		}
	}
	return h
}

// bucketBound returns the 0.5 of a line that, after the histogram's name, reads _bucket{le="0.5"} 7.
func bucketBound(series string) (bound float64, ok bool) {
	const label = `le="`
	at := strings.LastIndex(series, label)
	if at < 0 || !strings.HasPrefix(series, "_bucket") {
		return 0, false
	}
	text, _, _ := strings.Cut(series[at+len(label):], `"`)
	bound, err := strconv.ParseFloat(text, 64)
	return bound, err == nil
}

// minus returns what was observed since an earlier reading.
func (h histogram) minus(earlier histogram) histogram {
	since := histogram{atMost: map[float64]float64{}, sum: h.sum - earlier.sum}
	for bound, n := range h.atMost {
		since.atMost[bound] = n - earlier.atMost[bound]
	}
	return since
}

// quantile interpolates within a bucket, as Prometheus does. Beyond the last finite bound it returns that bound, and
// with no observations 0.
func (h histogram) quantile(q float64) float64 {
	rank := q * h.atMost[math.Inf(1)]
	if rank == 0 {
		return 0
	}
	// lower is the bound of the bucket before, and below counts the observations up to it.
	var lower, below float64
	for _, bound := range slices.Sorted(maps.Keys(h.atMost)) {
		if math.IsInf(bound, 1) {
			break
		}
		if n := h.atMost[bound]; n >= rank {
			return lower + (bound-lower)*(rank-below)/(n-below)
		}
		lower = bound
		below = h.atMost[bound]
	}
	return lower
}

func (h histogram) latency() report.Latency {
	return report.Latency{P50: h.quantile(0.5), P99: h.quantile(0.99)}
}
