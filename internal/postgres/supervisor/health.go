package supervisor

import (
	"net/http"
	"sync"
	"time"

	"berth.dev/berth/internal/postgres/patroni"
)

const (
	// longestBreak is how long a standby stays ready while there is a primary, and it gets nothing from that or is far behind.
	// It covers a failover.
	longestBreak = 45 * time.Second
	// longestSilence is how long Patroni may fail to answer. A primary's is stopped much sooner, by the watchdog.
	longestSilence = time.Minute
)

// health follows what Patroni reports. Its methods are safe for concurrent use.
//
// An instance stays ready through an election. So the standbys go on serving reads, and the one that is promoted gets traffic as
// soon as it has the label.
type health struct {
	mu sync.Mutex
	// last is empty if the last question had no answer.
	last report
	// answeredAt is zero until Patroni has first answered.
	answeredAt time.Time
	// currentAt is when the instance was last known to have all the data that it could. It is zero until it has had that.
	currentAt time.Time
	isReady   bool
	// isLeaving is set once the instance has been asked to stop. Patroni then closes its API, however long the server takes.
	isLeaving bool
}

// note takes an answer, or nil for none. hasRoles says that the roles have been set up since this instance became the primary.
func (h *health) note(answer *report, hasRoles bool, now time.Time) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if answer == nil {
		h.last = report{}
		h.isReady = false
		return
	}
	h.last = *answer
	h.answeredAt = now

	wasCurrent := !h.currentAt.IsZero() && now.Sub(h.currentAt) <= longestBreak
	isCurrent := false
	switch {
	case answer.IsPrimary():
		isCurrent = hasRoles || wasCurrent
	case answer.IsStreaming():
		isCurrent = answer.isCaughtUp
	case answer.HasNoLeader:
		isCurrent = wasCurrent
	}
	if isCurrent {
		h.currentAt = now
	}
	h.isReady = answer.State == patroni.StateRunning && (isCurrent || wasCurrent)
}

func (h *health) latest() report {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.last
}

func (h *health) isRunning() bool { return h.latest().State == patroni.StateRunning }

// hasAnswered reports whether Patroni has got so far that it handles signals.
func (h *health) hasAnswered() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return !h.answeredAt.IsZero()
}

func (h *health) leave() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.isLeaving = true
}

func (h *health) isHung(now time.Time) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return !h.isLeaving && !h.answeredAt.IsZero() && now.Sub(h.answeredAt) > longestSilence
}

// ServeHTTP answers the readiness probe.
func (h *health) ServeHTTP(response http.ResponseWriter, _ *http.Request) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if !h.isReady {
		http.Error(response, "the server is neither the primary nor a standby that has caught up", http.StatusServiceUnavailable)
	}
}
