package operator

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/tools/events"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

const (
	// Program also names the lease, the field manager, and the chart's Deployment.
	Program = "berth-operator"
	// LabelManagedBy is set to Program on what the operator makes. Its caches hold nothing else of those kinds.
	LabelManagedBy = "app.kubernetes.io/managed-by"

	// RetryWait is the wait after a refusal. No event tells when a quota has room, or an admission policy has gone.
	RetryWait = 10 * time.Second
	// RaceWait is the wait after a write that came second.
	RaceWait = 200 * time.Millisecond
)

// Controller is what each Reconciler implements.
type Controller interface {
	// SetupWithManager adds the controller to a manager. It is called once, on the leader, when the kind's CRD is installed.
	SetupWithManager(ctx context.Context, mgr manager.Manager) error
}

// For the Recorder.
// +kubebuilder:rbac:groups=events.k8s.io,resources=events,verbs=create;patch

// Dependencies are what every Reconciler is given. All are safe for concurrent use.
type Dependencies struct {
	// Client reads from the manager's cache, and writes to the API server.
	Client client.Client
	// Reader reads from the API server.
	Reader   client.Reader
	Clock    clock.PassiveClock
	Recorder events.EventRecorder
	Metrics  prometheus.Registerer
}

// ControllerOptions has a few workers, so that one busy key holds up no other.
func ControllerOptions() controller.Options {
	return controller.Options{
		MaxConcurrentReconciles: 4,
		RateLimiter:             workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](50*time.Millisecond, RetryWait),
	}
}

// EnqueueNamespace asks for a pass whose name is the namespace of the object that has changed.
func EnqueueNamespace() handler.EventHandler {
	return handler.EnqueueRequestsFromMapFunc(func(_ context.Context, changed client.Object) []reconcile.Request {
		return []reconcile.Request{{NamespacedName: client.ObjectKey{Name: changed.GetNamespace()}}}
	})
}

// IsRace reports whether a write failed only because the object has changed since it was read. The next pass settles that.
func IsRace(err error) bool { return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) }
