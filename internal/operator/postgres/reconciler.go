package postgres

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"berth.dev/berth/internal/operator"
	"berth.dev/berth/internal/postgres/patroni"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// growthWait is the wait after a growth was refused. Its check reads every claim in the cluster.
const growthWait = time.Minute

// Settings are the same for all databases.
type Settings struct {
	// Image is the default for PostgreSQL. SupervisorImage is Berth's own.
	Image           string
	SupervisorImage string
	// PriorityClass may be empty.
	PriorityClass string
	// MovesEnabled says that berth-controller carries out moves.
	MovesEnabled bool
}

// Reconciler keeps what a PostgresCluster asks for.
type Reconciler struct {
	operator.Dependencies
	Settings

	growing sync.Mutex
}

// Reconcile keeps one database.
func (r *Reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	cluster := &berth.PostgresCluster{}
	if err := r.Reader.Get(ctx, request.NamespacedName, cluster); err != nil || cluster.DeletionTimestamp != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	before := cluster.Status.DeepCopy()

	v, err := r.read(ctx, cluster)
	if err == nil {
		err = v.checkIdentity()
	}
	if err == nil {
		err = r.restoreVoters(ctx, v)
	}
	var next step
	switch {
	case err == nil:
		next, err = r.keep(ctx, v)
		v.describe(next, err, r.MovesEnabled, r.Clock.Now())
	case isBlocking(err):
		describeBlocked(cluster, err, r.Clock.Now())
	default:
		return reconcile.Result{}, err
	}

	if operator.IsRace(err) {
		return reconcile.Result{RequeueAfter: operator.RaceWait}, nil
	}
	reportErr := client.IgnoreNotFound(r.report(ctx, cluster, before))
	_, isGrowthRefused := errors.AsType[growthError](err)
	switch {
	case operator.IsRace(reportErr):
		return reconcile.Result{RequeueAfter: operator.RaceWait}, nil
	case reportErr != nil:
		return reconcile.Result{}, reportErr
	case next.action != none, err != nil && !isGrowthRefused:
		return reconcile.Result{RequeueAfter: operator.RetryWait}, nil
	case isGrowthRefused:
		return reconcile.Result{RequeueAfter: growthWait}, nil
	}
	return reconcile.Result{}, nil
}

func isBlocking(err error) bool {
	_, isTaken := errors.AsType[takenError](err)
	_, isMismatch := errors.AsType[mismatchError](err)
	return isTaken || isMismatch
}

// keep writes all that it can. It returns the step that it has taken or waits for, and why anything is not as the spec asks.
func (r *Reconciler) keep(ctx context.Context, v *view) (step, error) {
	v.size = v.currentSize()
	v.settings = v.wantedSettings()
	// Patroni is asked only for a switchover that is stored, so that the next pass knows of it.
	askErr := r.askForSwitchover(ctx, v)
	if r.followPrimary(ctx, v) {
		askErr = errors.Join(askErr, r.removeRequest(ctx, v.cluster))
	}
	if s := v.cluster.Status.Switchover; s != nil {
		v.settings.NextPrimary = s.To
	}

	growthErr := r.grow(ctx, v)
	neededErr := r.keepWhatPodsNeed(ctx, v)
	if neededErr != nil && !exists(&v.set) {
		return step{}, neededErr // No volume is made for a database that cannot start.
	}
	setErr := r.keepStatefulSet(ctx, v)
	problem := errors.Join(growthErr, neededErr, setErr, askErr, v.rejectedParameters())
	if setErr != nil || v.set.DeletionTimestamp != nil {
		return step{}, problem
	}
	next, stepErr := r.take(ctx, v, v.nextStep(r.Clock.Now()))
	return next, errors.Join(problem, stepErr)
}

func (r *Reconciler) keepWhatPodsNeed(ctx context.Context, v *view) error {
	settings, err := settingsObject(v.cluster, v.settings)
	if err != nil {
		return err
	}
	errs := []error{
		r.keepSecrets(ctx, v),
		r.markClaims(ctx, v),
		r.apply(ctx, v.cluster, settings),
		r.keepSharedConfig(ctx, v),
		// Whoever must force a promotion annotates this record, since patronictl would wait for the primary that has gone.
		r.writeRecord(ctx, v.cluster, patroni.Failover, &v.failover, nil),
	}
	for _, object := range surroundingsOf(v.cluster, v.size) {
		err := r.apply(ctx, v.cluster, object)
		if _, isPolicy := object.(*berth.PlacementPolicy); isPolicy && meta.IsNoMatchError(err) {
			continue // The scheduler needs none.
		}
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}

// keepStatefulSet makes it again around its pods when the volumes have grown, since its template of a claim cannot be changed.
func (r *Reconciler) keepStatefulSet(ctx context.Context, v *view) error {
	if v.set.DeletionTimestamp != nil {
		return nil
	}
	templates := v.set.Spec.VolumeClaimTemplates
	if len(templates) == 1 && requestOf(&templates[0]) != v.volumeSize() {
		orphan := client.PropagationPolicy(metav1.DeletePropagationOrphan)
		if err := r.Client.Delete(ctx, &v.set, orphan, client.Preconditions{UID: &v.set.UID}); err != nil {
			return fmt.Errorf("deleting StatefulSet %s, to make it again: %w", v.set.Name, err)
		}
		v.set.DeletionTimestamp = new(metav1.NewTime(r.Clock.Now()))
		return nil
	}
	wanted := r.statefulSetOf(v)
	if err := r.apply(ctx, v.cluster, wanted); err != nil {
		return err
	}
	v.set = *wanted
	return nil
}
