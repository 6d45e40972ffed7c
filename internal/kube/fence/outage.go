package fence

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
)

// Outage is how much longer than its renewDeadline a leader goes on trying to renew. A control plane with one API server
// is expected to be away for a minute in an upgrade.
const Outage = 2 * time.Minute

// Patient fences an election, and has its leader outlast an [Outage]. The caller must fence its writes with
// [Fence.Transport], and exit at [Fence.Lost].
//
// An elector gives up before its lease ends, so the usual way is a lease of minutes, for which a standby must then wait after
// a crash too. Here only the elector is told of a long lease. The stored one, by which rivals and the fence go, stays short.
func (f *Fence) Patient(election *leaderelection.LeaderElectionConfig) error {
	// The elector makes this check too, but only of the lengthened deadline.
	if float64(election.RenewDeadline) <= leaderelection.JitterFactor*float64(election.RetryPeriod) {
		return fmt.Errorf("leaderElection.retryPeriod is %s, which leaves no time to renew within renewDeadline, %s; lower it",
			election.RetryPeriod, election.RenewDeadline)
	}
	election.Lock = &patientLock{Interface: f.Lock(election.Lock), seconds: int(election.LeaseDuration / time.Second)}
	election.LeaseDuration += Outage
	election.RenewDeadline += Outage
	return nil
}

// patientLock is for one elector, which makes one call at a time.
type patientLock struct {
	resourcelock.Interface
	// seconds is the duration of the stored lease.
	seconds int

	// wasCutOff is true if the last read failed.
	wasCutOff bool
	// excused is the record that the first read after such a failure found.
	excused []byte
}

// Get implements resourcelock.Interface. A leader cannot renew during an outage, so a standby gives it a whole lease from
// when it can read again. The elector counts from when the raw record last changed, and is shown a change. That happens
// once for a record, so that a standby whose reads often fail still succeeds a leader that is dead.
func (l *patientLock) Get(ctx context.Context) (*resourcelock.LeaderElectionRecord, []byte, error) {
	record, raw, err := l.Interface.Get(ctx)
	if err != nil {
		l.wasCutOff = !apierrors.IsNotFound(err)
		return record, raw, err
	}
	if l.wasCutOff {
		l.wasCutOff = false
		l.excused = raw
	}
	if bytes.Equal(raw, l.excused) {
		raw = slices.Concat(raw, []byte("\n"))
	}
	return record, raw, nil
}

// Create implements resourcelock.Interface.
func (l *patientLock) Create(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return l.Interface.Create(ctx, l.shortened(record))
}

// Update implements resourcelock.Interface.
func (l *patientLock) Update(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return l.Interface.Update(ctx, l.shortened(record))
}

func (l *patientLock) shortened(record resourcelock.LeaderElectionRecord) resourcelock.LeaderElectionRecord {
	record.LeaseDurationSeconds = min(record.LeaseDurationSeconds, l.seconds)
	return record
}
