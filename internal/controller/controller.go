package controller

import (
	"context"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/client-go/tools/events"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"berth.dev/berth/internal/controller/groups"
)

// Controller is what each controller's Reconciler implements.
type Controller interface {
	// SetupWithManager adds the controller to a manager that has not started. It is called once, on every replica.
	SetupWithManager(ctx context.Context, mgr manager.Manager) error
}

// For the Recorder. Events go in the namespace of the object that they are about.
// +kubebuilder:rbac:groups=events.k8s.io,resources=events,verbs=create;patch

// Dependencies are what every Reconciler is given. All are safe for concurrent use.
type Dependencies struct {
	// Client reads from the manager's cache, and writes to the API server.
	Client client.Client
	// Reader reads from the API server, for an object that is not worth a watch.
	Reader   client.Reader
	Groups   *groups.Model
	Clock    clock.WithDelayedExecution
	Recorder events.EventRecorder
	Metrics  prometheus.Registerer
}
