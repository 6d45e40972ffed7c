package audit

import (
	"fmt"
	"syscall"
	"testing"
	"time"

	"berth.dev/berth/internal/fixture/world"
)

func BenchmarkAudit(b *testing.B) {
	for _, nodes := range []int{1250, 2500, 5000} {
		b.Run(fmt.Sprintf("%d nodes %d members", nodes, 6*nodes), func(b *testing.B) {
			w := world.Large(nodes, 2*nodes)
			before := cpuTime(b)
			for b.Loop() {
				mustRun(b, w, Options{})
			}
			b.ReportMetric((cpuTime(b)-before).Seconds()/float64(b.N), "cpu-s/op")
		})
	}
}

// cpuTime is that of the whole process. Unlike the clock, it hardly depends on what else the machine does.
func cpuTime(b *testing.B) time.Duration {
	b.Helper()
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		b.Fatal(err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
