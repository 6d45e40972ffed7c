package app

import (
	"context"
	"errors"
	"fmt"
	"net"
	"path/filepath"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/open-policy-agent/cert-controller/pkg/rotator"
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	ctrlwebhook "sigs.k8s.io/controller-runtime/pkg/webhook"

	"berth.dev/berth/internal/controller/apiserver"
	"berth.dev/berth/internal/controller/groups"
	"berth.dev/berth/internal/controller/webhook"
	statusapi "berth.dev/berth/pkg/apis/status/v1alpha1"
)

const (
	secretName        = program + "-tls"
	authorityLifetime = 10 * 365 * 24 * time.Hour
)

// addServers adds those that the flags ask for. Every replica serves.
func (o *options) addServers(mgr manager.Manager, model *groups.Model) error {
	var errs []error
	var trusting []rotator.WebhookInfo
	if o.webhookAddress != "" {
		errs = append(errs, o.addWebhooks(mgr, model))
		trusting = append(trusting,
			rotator.WebhookInfo{Name: program, Type: rotator.Mutating}, rotator.WebhookInfo{Name: program, Type: rotator.Validating})
	}
	if o.apiAddress != "" {
		errs = append(errs, o.addAPI(mgr, model))
		trusting = append(trusting,
			rotator.WebhookInfo{Name: statusapi.GroupVersion.Version + "." + statusapi.GroupVersion.Group, Type: rotator.APIService})
	}
	if inPod := o.kubeconfig == ""; inPod && o.serves() {
		errs = append(errs, mgr.Add(o.hastenMount(mgr.GetClient(), mountReminders)))
	}
	if o.issueCertificates {
		errs = append(errs, rotator.AddRotator(mgr, &rotator.CertRotator{
			SecretKey: types.NamespacedName{Namespace: o.namespace, Name: secretName}, CertDir: o.certDir,
			CAName: program + "-ca", CAOrganization: "Berth", DNSName: program + "." + o.namespace + ".svc",
			CaCertDuration: authorityLifetime, ServerCertDuration: o.certificateLifetime,
			LookaheadInterval: o.certificateLifetime / 2, RotationCheckFrequency: o.certificateLifetime / 20,
			Webhooks: trusting, FieldOwner: program, IsReady: make(chan struct{}),
		}))
	}
	return errors.Join(errs...)
}

func (o *options) addWebhooks(mgr manager.Manager, model *groups.Model) error {
	host, port, err := net.SplitHostPort(o.webhookAddress)
	number, portErr := strconv.Atoi(port)
	if err != nil || portErr != nil {
		return fmt.Errorf("--webhook-bind-address is %q; use host:port, such as :9443", o.webhookAddress)
	}
	server := ctrlwebhook.NewServer(ctrlwebhook.Options{Host: host, Port: number, CertDir: o.certDir})
	for path, handler := range (&webhook.Webhooks{Model: model, Reader: mgr.GetAPIReader(), Namespace: o.namespace}).Handlers() {
		server.Register(path, handler)
	}
	return errors.Join(mgr.Add(o.withCertificate(server.Start)), mgr.AddReadyzCheck("webhooks", server.StartedChecker()))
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
			Listener: listener, Kubeconfig: o.kubeconfig,
			CertFile: filepath.Join(o.certDir, v1.TLSCertKey), KeyFile: filepath.Join(o.certDir, v1.TLSPrivateKeyKey),
		})
	}
	return errors.Join(mgr.Add(o.withCertificate(serve)), mgr.AddReadyzCheck("api", readyOnce(&listening, "the API is not served yet")))
}
