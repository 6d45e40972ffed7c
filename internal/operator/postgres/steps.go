package postgres

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"berth.dev/berth/internal/postgres/instance"
	"berth.dev/berth/internal/postgres/patroni"
)

// restartPatience is how long a restart has to clear what was pending, before it is asked for again.
const restartPatience = 5 * time.Minute

// primaryFirst are the parameters that a standby cannot have less of than its primary.
var primaryFirst = []string{
	"max_connections", "max_locks_per_transaction", "max_prepared_transactions", "max_wal_senders", "max_worker_processes",
}

type action int

const (
	// none means that every instance is as the spec asks.
	none action = iota
	// await means that one is not, and nothing may be done about it yet.
	await
	// replacePod deletes the member's pod, which is made again from the template.
	replacePod
	// restartServer restarts PostgreSQL in the member's pod.
	restartServer
	// promote switches over to the member.
	promote
	// remove scales the member away. Its claim stays.
	remove
)

// step is what to do next about the instances.
type step struct {
	action action
	// member is nil for none. For await, it is the one whose interruption has been asked for, if any.
	member *member
	// why is a sentence for people.
	why string
}

func stepOf(a action, m *member, format string, args ...any) step {
	return step{action: a, member: m, why: fmt.Sprintf(format, args...)}
}

// nextStep never interrupts an instance that serves while another, which is to stay, does not.
func (v *view) nextStep(now time.Time) step {
	for _, m := range v.members() {
		// Its fault may be the very one that the new template mends.
		mayBeMended := m.cannotStart() && !v.isTemplateSuspect()
		if v.isOutdated(m) && (mayBeMended || v.identity().isZero()) {
			return stepOf(replacePod, m, "Replacing pod %s, which is out of date and does not serve", m.name)
		}
	}
	if s := v.cluster.Status.Switchover; s != nil {
		return stepOf(await, nil, "Switching over to %s", s.To)
	}
	primary := v.primary()
	if primary != nil && primary.isCordoned() {
		if next := v.successor(); next != nil {
			return stepOf(promote, next, "Switching over to %s, since node %s is cordoned", next.name, primary.node.Name)
		}
	}

	due := v.dueStep(primary, now)
	if due.action == none || due.action == await {
		return due
	}
	needed := slices.Clone(v.all[:v.cluster.Spec.Instances])
	if due.action == replacePod && due.member.status.State != patroni.StateCloning {
		// Its own template may be what ails it.
		needed = slices.DeleteFunc(needed, func(m *member) bool { return m == due.member })
	}
	if unhealthy := v.firstUnhealthy(needed); unhealthy != nil {
		return stepOf(await, nil, "The change goes on once %s is healthy", unhealthy.name)
	}
	if primary == nil {
		return stepOf(await, nil, "The change goes on once there is a primary")
	}
	return due
}

// isTemplateSuspect reports whether pods have been made from the StatefulSet's template, and only pods of an older one run.
func (v *view) isTemplateSuspect() bool {
	isTried, olderRuns := false, false
	for _, m := range v.members() {
		runs := m.isRunning() && !m.cannotStart()
		switch {
		case !m.isPresent():
		case v.isOutdated(m):
			olderRuns = olderRuns || runs
		case runs:
			return false
		default:
			isTried = true
		}
	}
	return isTried && olderRuns
}

// dueStep returns the step that would come next if every instance were healthy. primary may be nil.
func (v *view) dueStep(primary *member, now time.Time) step {
	isShrinking := v.size > int(v.cluster.Spec.Instances)
	for _, m := range v.all[len(v.members()):] {
		// A pod on a dead node never stops. The next can go once commits no longer count on it.
		if m.pod != nil && (!isShrinking || v.isVoter(m)) {
			return stepOf(await, nil, "Waiting for %s to stop", m.name)
		}
	}
	if isShrinking {
		if primary != nil && primary.ordinal >= int(v.cluster.Spec.Instances) {
			return v.stepAwayFrom(primary)
		}
		last := v.all[v.size-1]
		return stepOf(remove, last, "Removing %s; its claim %s is kept", last.name, last.claimName())
	}

	for _, m := range slices.Backward(v.members()) {
		if m != primary && (v.isOutdated(m) || needsRestart(m, primary)) {
			return v.stepToRenew(m, now)
		}
	}
	switch {
	case primary == nil:
		return step{action: none}
	case hasLowering(primary):
		// After a switchover it would start as a standby, and keep the higher value.
		return stepToRestart(primary, now)
	case !v.isOutdated(primary) && len(primary.status.Pending) == 0:
		return step{action: none}
	case v.size == 1:
		return v.stepToRenew(primary, now)
	}
	return v.stepAwayFrom(primary)
}

func (v *view) stepToRenew(m *member, now time.Time) step {
	switch {
	case !v.isOutdated(m):
		return stepToRestart(m, now)
	case m.isCordoned():
		return stepOf(await, nil, "Pod %s is replaced once node %s is no longer cordoned, since it might not come back", m.name, m.node.Name)
	}
	return stepOf(replacePod, m, "Replacing pod %s, which is out of date", m.name)
}

func (v *view) stepAwayFrom(primary *member) step {
	next := v.successor()
	if next == nil {
		return stepOf(await, nil, "The change goes on once a standby on a node that is not cordoned can take over from %s", primary.name)
	}
	return stepOf(promote, next, "Switching over to %s, since %s is next to be changed", next.name, primary.name)
}

// successor returns the standby that is to take over, or nil if none can. It prefers one that need not be interrupted again.
func (v *view) successor() *member {
	var fallback *member
	for _, m := range v.members() {
		if v.whyNotPrimary(m) != "" {
			continue
		}
		if !v.isOutdated(m) && len(m.status.Pending) == 0 {
			return m
		}
		if fallback == nil {
			fallback = m
		}
	}
	return fallback
}

// whyNotPrimary returns "" if an instance, which may be nil, can take over.
func (v *view) whyNotPrimary(m *member) string {
	switch {
	case m == nil || m.ordinal >= int(v.cluster.Spec.Instances):
		return "there is no such instance"
	case m == v.primary():
		return "it is the primary"
	case !v.isHealthy(m):
		return "it is not a healthy standby"
	case m.isCordoned():
		return "its node is cordoned"
	}
	return ""
}

// needsRestart reports whether restarting a standby would bring a parameter into force. primary may be nil.
func needsRestart(standby, primary *member) bool {
	for name, change := range standby.status.Pending {
		waitsForPrimary := primary != nil && isLowering(name, change) && isLowering(name, primary.status.Pending[name])
		if !waitsForPrimary {
			return true
		}
	}
	return false
}

func hasLowering(m *member) bool {
	for name, change := range m.status.Pending {
		if isLowering(name, change) {
			return true
		}
	}
	return false
}

func isLowering(name string, change patroni.Change) bool {
	before, beforeErr := strconv.Atoi(change.Old)
	after, afterErr := strconv.Atoi(change.New)
	return slices.Contains(primaryFirst, name) && beforeErr == nil && afterErr == nil && after < before
}

// restartRequest returns a value of the annotation that asks for a restart: what is pending, and when it was asked for.
func restartRequest(m *member, now time.Time) string {
	return digestOf(m.status.Pending) + " " + now.UTC().Format(time.RFC3339)
}

func stepToRestart(m *member, now time.Time) step {
	digest, stamp, _ := strings.Cut(m.pod.Annotations[instance.AnnotationRestart], " ")
	askedAt, err := time.Parse(time.RFC3339, stamp)
	if err == nil && digest == digestOf(m.status.Pending) && now.Sub(askedAt) < restartPatience {
		return stepOf(await, m, "Waiting for the server of %s to restart", m.name)
	}
	return stepOf(restartServer, m, "Restarting the server of %s, for new parameters", m.name)
}
