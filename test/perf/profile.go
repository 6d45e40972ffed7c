package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"berth.dev/berth/test/sandbox"
)

// A CPU profile's length is fixed when it is asked for, so one of unknown length comes in slices. pprof joins them.
const sliceSeconds = 5

// startProfiling profiles a scheduler's CPU until save is called. That replaces dir with one that holds the profile,
// the heap, the metrics and the log.
func startProfiling(ctx context.Context, scheduler *sandbox.Scheduler, dir string) (save func() error) {
	var (
		stop     atomic.Bool
		recorder errgroup.Group
	)
	files := map[string][]byte{}
	recorder.Go(func() error {
		for slice := 0; ; slice++ {
			profile, err := scheduler.Profile(ctx, "profile", sliceSeconds)
			if err != nil {
				return err
			}
			files[fmt.Sprintf("cpu-%02d.pprof", slice)] = profile
			if stop.Load() {
				return nil
			}
		}
	})
	return func() error {
		stop.Store(true)
		if err := recorder.Wait(); err != nil {
			return err
		}
		heap, heapErr := scheduler.Profile(ctx, "heap", 0)
		metrics, metricsErr := scheduler.Metrics(ctx)
		log, logErr := os.ReadFile(scheduler.LogPath())
		err := errors.Join(heapErr, metricsErr, logErr, os.RemoveAll(dir), os.Mkdir(dir, 0o750))
		if err != nil {
			return err
		}
		files["heap.pprof"] = heap
		files["metrics.txt"] = []byte(metrics)
		files["scheduler.log"] = log
		for name, data := range files {
			err = errors.Join(err, os.WriteFile(filepath.Join(dir, name), data, 0o600))
		}
		return err
	}
}
