package postgres

import (
	"errors"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"

	"berth.dev/berth/internal/postgres/guard"
	"berth.dev/berth/internal/postgres/instance"
	"berth.dev/berth/internal/postgres/patroni"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// The reasons of the conditions.
const (
	reasonTakesWrites = "TakesWrites"
	reasonNoPrimary   = "NoPrimary"
	reasonNoStandby   = "NoStandby"

	reasonAllHealthy   = "AllHealthy"
	reasonInstanceDown = "InstanceDown"

	reasonCurrent       = "Current"
	reasonUpdating      = "Updating"
	reasonNoRoom        = "NoRoom"
	reasonNotExpandable = "NotExpandable"
	reasonRejected      = "ParameterRejected"
	reasonNameTaken     = "NameTaken"
	reasonOtherData     = "OtherData"
	reasonMissingCRD    = "MissingCRD"
	reasonWriteRefused  = "WriteRefused"

	reasonTwoZones        = "InTwoZones"
	reasonAsynchronous    = "Asynchronous"
	reasonTooFewInstances = "TooFewInstances"
	reasonTooFewZones     = "TooFewZones"

	reasonMovesOn  = "MovesOn"
	reasonMovesOff = "MovesOff"
)

// finding is a condition without its type and its times.
type finding struct {
	holds   bool
	reason  string
	message string
}

func yes(reason, message string) finding {
	return finding{holds: true, reason: reason, message: message}
}

func no(reason, format string, args ...any) finding {
	return finding{reason: reason, message: fmt.Sprintf(format, args...)}
}

func (v *view) readiness() finding {
	hasPrimary := v.primary() != nil
	unhealthy := v.worstOff()
	switch {
	case hasPrimary && v.settings.Strict && !v.hasStandbysForCommit(v.settings.Zones):
		return no(reasonNoStandby, "Commits wait for a standby that can hold a second copy. %s", v.troubleOf(unhealthy))
	case hasPrimary:
		return yes(reasonTakesWrites, "The primary takes writes")
	case v.isWaitingForData():
		return no(reasonNoPrimary, "A database of this name has existed, and no claim is known to have its data. Bring back its claims or, "+
			"for a new and empty one, delete all that has the label %s=%s", berth.LabelPostgresCluster, v.cluster.Name)
	case v.isAskingAll():
		return no(reasonNoPrimary, "The record of who has every commit was lost, so none is promoted until all of %s answer; "+
			"delete the claim of one that is gone for good. %s", strings.Join(patroni.Voters(&v.sync), ", "), v.troubleOf(unhealthy))
	}
	return no(reasonNoPrimary, "There is no primary. %s", v.troubleOf(unhealthy))
}

// isWaitingForData reports whether the first instance has none, may not make any, and no other is known to have it.
func (v *view) isWaitingForData() bool {
	return v.all[0].status.Role == patroni.RoleUninitialised && !v.settings.MayInitialise && v.identityOnClaims().isZero()
}

func (v *view) health() finding {
	if unhealthy := v.worstOff(); unhealthy != nil {
		return no(reasonInstanceDown, "%s", v.troubleOf(unhealthy))
	}
	// Patroni asks for more votes until it has seen a new voter catch up. The loss of a zone could meanwhile leave too few.
	if v.isSynchronous() && patroni.Votes(&v.sync) > max(0, v.size-1-synchronousCount(v.size, v.settings.Zones)) {
		return no(reasonInstanceDown, "A standby streams, and Patroni has yet to see it catch up")
	}
	return yes(reasonAllHealthy, "Every standby streams from the primary")
}

// worstOff returns the instance to tell people about, or nil if all are healthy. Without a primary none is, and most are not to blame.
func (v *view) worstOff() *member {
	for _, m := range v.members() {
		if !m.isReady() {
			return m
		}
	}
	return v.firstUnhealthy(v.members())
}

// troubleOf says why an instance is not healthy, and where to look. m is nil if all are.
func (v *view) troubleOf(m *member) string {
	switch {
	case m == nil:
		return "See the zone labels of the instances' nodes"
	case m.claim != nil && !m.isBound() && m.claim.CreationTimestamp.Before(&v.cluster.CreationTimestamp):
		return fmt.Sprintf("Claim %s is older than this PostgresCluster, and has no volume; "+
			"if its class or its size is wrong, delete it and then its pod", m.claimName())
	case m.pod == nil:
		return fmt.Sprintf("There is no pod %s; if that lasts, see the events of StatefulSet %s", m.name, v.cluster.Name)
	case m.pod.DeletionTimestamp != nil:
		return fmt.Sprintf("Pod %s is being deleted", m.name)
	case m.pod.Spec.NodeName == "":
		return fmt.Sprintf("Pod %[1]s has no node; kubectl berth explain %[1]s says why", m.name)
	case m.node == nil:
		return fmt.Sprintf("Node %s of %s has been deleted", m.pod.Spec.NodeName, m.name)
	case !m.isRunning() || m.pod.Status.Phase != corev1.PodRunning:
		return fmt.Sprintf("Pod %[1]s does not run; kubectl describe pod %[1]s says why", m.name)
	case m.status.IsStreaming() && !m.isReady():
		return fmt.Sprintf("%s streams, but is far behind or its node %s is down", m.name, m.node.Name)
	case m.status.State == patroni.StateCloning:
		return fmt.Sprintf("%s is being cloned from the primary", m.name)
	case m.status.State == patroni.StateRunning && !m.status.IsStreaming() && v.primary() != nil:
		return fmt.Sprintf("%s does not stream from the primary; if its log says that it cannot catch up, delete claim %s and then its pod",
			m.name, m.claimName())
	}
	return fmt.Sprintf("%[1]s does not serve; if that lasts, see its node and kubectl logs %[1]s", m.name)
}

// rejectedError has what PostgreSQL has said of the user's parameters.
type rejectedError struct{ complaint string }

func (e rejectedError) Error() string {
	return fmt.Sprintf("spec.parameters has what PostgreSQL does not take, so that is not in force: %.700s", e.complaint)
}

func (v *view) rejectedParameters() error {
	for _, m := range v.members() {
		if m.isPresent() && m.pod.Annotations[instance.AnnotationRejected] != "" {
			return rejectedError{complaint: m.pod.Annotations[instance.AnnotationRejected]}
		}
	}
	return nil
}

func (v *view) progress(next step, problem error) finding {
	switch {
	case problem != nil:
		return findingOf(problem)
	case next.action != none:
		return no(reasonUpdating, "%s", next.why)
	case v.set.DeletionTimestamp != nil || v.set.Status.ObservedGeneration != v.set.Generation:
		return no(reasonUpdating, "Waiting for the controller of StatefulSet %s", v.cluster.Name)
	}
	for _, m := range v.members() {
		if m.isReady() && m.pod.Annotations[instance.AnnotationParameters] != v.settings.ParametersDigest() {
			return no(reasonUpdating, "Waiting for %s to take up the parameters", m.name)
		}
		if m.isBound() && m.claim.Status.Capacity.Storage().Value() < requestOf(m.claim) {
			return no(reasonUpdating, "The volume of claim %[1]s is growing; if that lasts, see kubectl describe pvc %[1]s", m.claimName())
		}
	}
	return yes(reasonCurrent, "The spec is in force")
}

func findingOf(problem error) finding {
	message := fmt.Sprintf("%.1000s", strings.ReplaceAll(problem.Error(), "\n", ". "))
	growth, isGrowth := errors.AsType[growthError](problem)
	_, isTaken := errors.AsType[takenError](problem)
	_, isMismatch := errors.AsType[mismatchError](problem)
	_, isRejected := errors.AsType[rejectedError](problem)
	switch {
	case isGrowth:
		return no(growth.reason, "%s", message)
	case isTaken:
		return no(reasonNameTaken, "%s", message)
	case isMismatch:
		return no(reasonOtherData, "%s", message)
	case meta.IsNoMatchError(problem):
		return no(reasonMissingCRD, "The CRD of Certificate is not installed; install it")
	case isRejected:
		return no(reasonRejected, "%s", message)
	}
	return no(reasonWriteRefused, "%s", message)
}

func (v *view) redundancy() finding {
	switch {
	case !v.isSynchronous():
		return no(reasonAsynchronous, "A failover loses the latest commits, since spec.replication is Asynchronous")
	case v.size < fewestForStrict:
		return no(reasonTooFewInstances, "Commits go on while there is no standby, and then have one copy; set spec.instances to 3")
	case !guard.SpansZones(v.settings.Zones):
		return no(reasonTooFewZones, "The instances are in fewer than three zones, so a commit may be in only one")
	case !v.settings.Strict:
		return no(reasonNoStandby, "Commits wait for no standby until one in another zone has been cloned")
	}
	return yes(reasonTwoZones, "Every acknowledged commit is in two zones")
}

func (v *view) replacement(movesEnabled bool) finding {
	const notReplaced = "An instance whose local disk is lost is not replaced by itself; "
	allowed := movesOf(v.cluster).Allow
	switch {
	case v.size == 1:
		return no(reasonTooFewInstances, "The only instance has the only copy; set spec.instances to 3")
	case !movesEnabled:
		return no(reasonMovesOff, notReplaced+"set controller.moves.enabled in Berth's chart")
	case allowed != berth.AllowReplaceLost && allowed != berth.AllowAutomatic:
		return no(reasonMovesOff, notReplaced+"set spec.moves.allow to ReplaceLost")
	}
	return yes(reasonMovesOn, "An instance whose node has been deleted is rebuilt from the others")
}
