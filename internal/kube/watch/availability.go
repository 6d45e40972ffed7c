package watch

import (
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/klog/v2"
)

// Availability says how much is known of a resource's objects. It starts as Pending and never returns to that.
type Availability string

const (
	// Pending means that the first read has not ended.
	Pending Availability = "Pending"
	// Unknown means that there may be objects: reads fail, or have only just begun to succeed.
	Unknown Availability = "Unknown"
	// Forbidden means that there may be objects, and that Berth may not list them.
	Forbidden Availability = "Forbidden"
	// Absent means that the resource is not installed, so there are no objects.
	Absent Availability = "Absent"
	// Listed means that the informer has listed the objects. It is final: an API server refuses requests while it starts,
	// and that does not undo what is known.
	Listed Availability = "Listed"
)

// Known reports whether an object that has not been seen can be taken not to exist.
func (a Availability) Known() bool { return a == Listed || a == Absent }

// Status is a resource's availability, with the reason for it.
type Status struct {
	Availability Availability
	// Denial is the API server's answer if the resource is Absent or Forbidden, and otherwise nil.
	Denial error
}

// readLog turns the outcomes of reads into a status. It logs each change once, although reads repeat every few seconds.
// It never says Listed, which only the informer knows.
type readLog struct {
	logger klog.Logger
	// quiet is true if a denial is nothing to tell of.
	quiet bool

	mu     sync.Mutex
	status Status
}

func (l *readLog) current() Status {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.status
}

// record notes the outcome of one read.
func (l *readLog) record(err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case err == nil:
		l.succeeded()
	case apierrors.IsNotFound(err):
		l.refused(Absent, err)
	case apierrors.IsForbidden(err):
		l.refused(Forbidden, err)
	default:
		l.failed(err)
	}
}

func (l *readLog) succeeded() {
	if l.status.Denial != nil {
		l.logger.Info("An optional resource can be read now")
		l.status = Status{Availability: Unknown}
	}
}

func (l *readLog) refused(availability Availability, err error) {
	switch {
	case availability == l.status.Availability:
	case l.quiet:
		l.logger.V(4).Info("Going on without an optional resource", "err", err)
	case availability == Absent:
		l.logger.Info("Going on without an optional resource until it is installed", "err", err)
	default:
		l.logger.Error(err, "What depends on a resource waits until Berth may list and watch it")
	}
	l.status = Status{Availability: availability, Denial: err}
}

// failed leaves an earlier denial standing, since a timeout or a server's fault says nothing about the resource.
func (l *readLog) failed(err error) {
	logger := l.logger.V(2)
	if l.status.Availability == Pending {
		logger = l.logger
		l.status.Availability = Unknown
	}
	logger.Info("Reading an optional resource failed", "err", err)
}
