package app

import (
	"context"
	"fmt"
	"net"
	"path/filepath"
	"strconv"
	"sync/atomic"

	v1 "k8s.io/api/core/v1"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	ctrlwebhook "sigs.k8s.io/controller-runtime/pkg/webhook"

	"berth.dev/berth/internal/controller/apiserver"
	"berth.dev/berth/internal/controller/groups"
	"berth.dev/berth/internal/controller/webhook"
	"berth.dev/berth/internal/kube/replica"
)

// addServers adds those that the flags ask for, and what gets them their certificate. Every replica serves.
func (o *options) addServers(mgr manager.Manager, model *groups.Model) error {
	if o.webhookAddress != "" {
		if err := o.addWebhooks(mgr, model); err != nil {
			return err
		}
	}
	if o.apiAddress != "" {
		if err := o.addAPI(mgr, model); err != nil {
			return err
		}
	}
	if o.inPod() && o.serves() {
		if err := mgr.Add(o.hastenMount(mgr.GetClient(), mountReminders)); err != nil {
			return err
		}
	}
	if o.issueCertificates {
		return o.addIssuer(mgr)
	}
	return nil
}

// addWebhooks does not use the manager's own webhook server, which starts before the caches that the webhooks read, and
// fails without a certificate.
func (o *options) addWebhooks(mgr manager.Manager, model *groups.Model) error {
	host, portText, splitErr := net.SplitHostPort(o.webhookAddress)
	port, portErr := strconv.Atoi(portText)
	if splitErr != nil || portErr != nil {
		return fmt.Errorf("--webhook-bind-address is %q; use host:port, such as :9443", o.webhookAddress)
	}
	server := ctrlwebhook.NewServer(ctrlwebhook.Options{Host: host, Port: port, CertDir: o.certDir})
	webhooks := &webhook.Webhooks{
		Groups:    model,
		Reader:    mgr.GetAPIReader(),
		Clock:     clock.RealClock{},
		Namespace: o.namespace,
	}
	for path, handler := range webhooks.Handlers() {
		server.Register(path, handler)
	}
	if err := mgr.Add(o.withCertificate(server.Start)); err != nil {
		return err
	}
	return mgr.AddReadyzCheck("webhooks", server.StartedChecker())
}

func (o *options) addAPI(mgr manager.Manager, model *groups.Model) error {
	var listening atomic.Bool
	serve := func(ctx context.Context) error {
		listener, err := new(net.ListenConfig).Listen(ctx, "tcp", o.apiAddress)
		if err != nil {
			return fmt.Errorf("--api-bind-address: %w", err)
		}
		listening.Store(true)
		return apiserver.Serve(ctx, model, apiserver.Options{
			Listener:   listener,
			CertFile:   o.certificatePath(),
			KeyFile:    filepath.Join(o.certDir, v1.TLSPrivateKeyKey),
			Kubeconfig: o.kubeconfig,
		})
	}
	if err := mgr.Add(o.withCertificate(serve)); err != nil {
		return err
	}
	return mgr.AddReadyzCheck("api", replica.ReadyOnce(&listening, "the API is not served yet"))
}
