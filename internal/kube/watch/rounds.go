package watch

import (
	"context"
	"sync"
)

// rounds lets many callers share one run of a job, where each needs a run that began after its own call.
//
// For each key, one round runs at a time, and all who arrive meanwhile share the next. So a thousand callers at once
// cost two runs. Keys do not wait for each other. The usual singleflight would not do: it gives a late caller the result
// of a run that began before it came.
type rounds struct {
	job func(key string) error

	mu sync.Mutex
	// next has an entry for each key whose job is running. It is the round to run after that, or nil if nobody waits.
	next map[string]*round
}

// round is one run of the job. err may be read once done is closed.
type round struct {
	done chan struct{}
	err  error
}

func newRounds(job func(key string) error) *rounds {
	return &rounds{job: job, next: map[string]*round{}}
}

// await returns the result of a run that begins after the call. If ctx ends first, the run goes on for the others.
func (r *rounds) await(ctx context.Context, key string) error {
	joined := r.join(key)
	select {
	case <-joined.done:
		return joined.err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// join returns the key's round that has not begun, and sees that it will be run.
func (r *rounds) join(key string) *round {
	r.mu.Lock()
	defer r.mu.Unlock()
	next, running := r.next[key]
	if next == nil {
		next = &round{done: make(chan struct{})}
		r.next[key] = next
	}
	if !running {
		go r.run(key)
	}
	return next
}

// run runs a key's rounds until nobody waits for another.
func (r *rounds) run(key string) {
	for {
		current := r.take(key)
		if current == nil {
			return
		}
		current.err = r.job(key)
		close(current.done)
	}
}

// take closes the key's next round to new callers and returns it. If there is none, it forgets the key.
func (r *rounds) take(key string) *round {
	r.mu.Lock()
	defer r.mu.Unlock()
	next := r.next[key]
	if next == nil {
		delete(r.next, key)
		return nil
	}
	r.next[key] = nil
	return next
}
