package app

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/manager"

	"berth.dev/berth/internal/operator"
	"berth.dev/berth/internal/operator/certificate"
	"berth.dev/berth/internal/operator/postgres"
	"berth.dev/berth/internal/operator/scaffold"
)

// controllers lists every controller, by the kind that it reconciles.
func (o *options) controllers(shared operator.Dependencies) map[string]operator.Controller {
	return map[string]operator.Controller{
		"ServiceScaffold": &scaffold.Reconciler{Dependencies: shared, Settings: o.Settings},
		"PostgresCluster": &postgres.Reconciler{Dependencies: shared, Settings: o.postgres},
		"Certificate":     &certificate.Reconciler{Dependencies: shared},
	}
}

// addControllers has each start by itself, so that a missing CRD holds up no other kind.
func (o *options) addControllers(mgr manager.Manager, shared operator.Dependencies) error {
	for kind, controller := range o.controllers(shared) {
		start := func(ctx context.Context) error { return controller.SetupWithManager(ctx, mgr) }
		if err := operator.OnceInstalled(mgr, kind, start); err != nil {
			return err
		}
	}
	return nil
}
