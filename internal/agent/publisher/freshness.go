package publisher

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"time"

	"k8s.io/client-go/tools/cache"
	"k8s.io/utils/clock"
)

const (
	// LongestInterval leaves time for a round to fail, and for another to succeed, before the figures are too old.
	LongestInterval = 30 * time.Second
	// oldestFigure, with the delay of the kubelet's probe, must be less than the two and a half minutes for which the scheduler
	// holds the space of a volume that no figure has shown.
	oldestFigure = 90 * time.Second
)

// Freshness knows whether the agent can vouch for its figures. It is safe for concurrent use.
type Freshness struct {
	clock clock.PassiveClock

	mu sync.Mutex
	// checked is when the latest round that succeeded began.
	checked time.Time
	// broken has the watches that have failed, each with the version that it had reached.
	broken map[progress]string
}

// progress is the part of a reflector that shows whether it has recovered.
type progress interface{ LastSyncResourceVersion() string }

// NewFreshness returns that of an agent which has published nothing yet.
func NewFreshness(clock clock.PassiveClock) *Freshness {
	return &Freshness{clock: clock, broken: map[progress]string{}}
}

// WatchFailed is the cache's handler of errors. An informer goes on answering with what it last saw, which may lack a volume.
func (f *Freshness) WatchFailed(ctx context.Context, reflector *cache.Reflector, err error) {
	cache.DefaultWatchErrorHandler(ctx, reflector, err)
	f.noteBroken(reflector)
}

func (f *Freshness) noteBroken(watch progress) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.broken[watch] = watch.LastSyncResourceVersion()
}

// Begin starts a round, unless a watch has failed and heard nothing since. The caller calls vouch if the round succeeds.
func (f *Freshness) Begin() (vouch func(), err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for watch, version := range f.broken {
		if watch.LastSyncResourceVersion() == version {
			return nil, errors.New("a watch has failed, so a volume may have gone unseen")
		}
		delete(f.broken, watch)
	}
	began := f.clock.Now()
	return func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.checked = began
	}, nil
}

// Check is the readiness probe.
func (f *Freshness) Check(*http.Request) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.checked.IsZero() {
		return errors.New("no figures have been published yet")
	}
	if age := f.clock.Since(f.checked); age > oldestFigure {
		return fmt.Errorf("the figures were last checked %s ago", age.Round(time.Second))
	}
	return nil
}
