package integration

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"berth.dev/berth/internal/pki"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
	"berth.dev/berth/test/sandbox"
)

func tlsConfigOf(secret *corev1.Secret) (*tls.Config, error) {
	pair, err := tls.X509KeyPair(secret.Data[corev1.TLSCertKey], secret.Data[corev1.TLSPrivateKeyKey])
	trusted := x509.NewCertPool()
	trusted.AppendCertsFromPEM(secret.Data["ca.crt"])
	return &tls.Config{
		Certificates: []tls.Certificate{pair},
		RootCAs:      trusted,
		ClientCAs:    trusted,
		ClientAuth:   tls.RequireAndVerifyClientCert,
		MinVersion:   tls.VersionTLS13,
	}, err
}

// handshake connects a client to a server on loopback. Each has one Secret, and checks the other's certificate.
func handshake(ctx context.Context, clientSecret, serverSecret *corev1.Secret, serverName string) error {
	clientConfig, clientErr := tlsConfigOf(clientSecret)
	serverConfig, serverErr := tlsConfigOf(serverSecret)
	listener, listenErr := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err := errors.Join(clientErr, serverErr, listenErr); err != nil {
		return err
	}
	defer func() { _ = listener.Close() }()

	served := make(chan error, 1)
	go func() {
		connection, err := listener.Accept()
		if err == nil {
			err = tls.Server(connection, serverConfig).HandshakeContext(ctx)
			_ = connection.Close()
		}
		served <- err
	}()
	clientConfig.ServerName = serverName
	connection, err := (&tls.Dialer{Config: clientConfig}).DialContext(ctx, "tcp", listener.Addr().String())
	if err != nil {
		return err
	}
	defer func() { _ = connection.Close() }()
	return <-served
}

func TestACertificateKeepsItsSecret(t *testing.T) {
	w := newOperatorWorld(t, sandbox.Options{})
	w.startOperator()
	w.step("the examples serve their own namespace and no other", issueTheExamples)
	w.step("a Secret is issued again", loseASecret)
	w.step("somebody else's Secret is left alone", takeASecret)
	w.step("mistakes are refused when typed", mistypeACertificate)
	w.step("no handshake fails through renewals and a change of CA", shakeHandsThroughChanges)
	// This is last, since the garbage collector takes up to 30 seconds to learn of a new kind.
	w.step("a Secret goes with its Certificate, and the CA stays", deleteACertificate)
}

func issueTheExamples(w *operatorWorld) {
	w.must(w.AddNamespace(w.ctx, "orders"))
	w.must(w.ApplyFiles(w.ctx, "orders", "../../manifests/examples/certificate.yaml"))
	w.applyCertificate(w.namespace, "db.orders.svc", "")
	w.awaitCertificate("orders", "db", "Current")
	w.awaitCertificate("orders", "reports", "Current")
	w.awaitCertificate(w.namespace, "db.orders.svc", "Current")

	server, caller, impostor := w.secret("orders", "db-tls"), w.secret("orders", "reports-tls"), w.secret(w.namespace, "db.orders.svc")
	w.must(handshake(w.ctx, caller, server, "db-0.db.orders.svc"))
	keys := sets.List(sets.KeySet(server.Data))
	if server.Type != corev1.SecretTypeTLS || strings.Join(keys, " ") != "ca.crt tls.crt tls.key" {
		w.t.Errorf("the Secret has the type %s, and the keys %v", server.Type, keys)
	}
	impostor.Data["ca.crt"] = server.Data["ca.crt"]
	if handshake(w.ctx, caller, impostor, "db.orders.svc") == nil || handshake(w.ctx, impostor, server, "db.orders.svc") == nil {
		w.t.Error("the certificate of another namespace is accepted")
	}

	w.awaitEventAbout("orders", "db", "Issued", "since there was no Secret")
	table := strings.Join(strings.Fields(w.runKubectl("get", "bcert", "--namespace=orders")), " ")
	if !strings.Contains(table, "db True db-tls Current 20") {
		w.t.Errorf("kubectl prints %s", table)
	}
	w.runKubectl("create", "rolebinding", "tenant", "--namespace=orders", "--clusterrole=edit", "--user=tenant")
	w.eventually("a tenant may ask for certificates", func() bool {
		_, err := w.Kubectl(w.ctx, "auth", "can-i", "create", "certificates.berth.dev", "--namespace=orders", "--as=tenant")
		return err == nil
	})
}

func loseASecret(w *operatorWorld) {
	caller := w.secret("orders", "reports-tls")
	for _, command := range []string{
		`delete secret db-tls --wait=false`,
		`patch secret db-tls --type=merge -p {"metadata":{"labels":null},"stringData":{"tls.key":"broken"}}`,
		`patch bcert db --type=merge -p {"spec":{"dnsNames":["db.orders.svc"]}}`,
	} {
		before := w.secret("orders", "db-tls").Data[corev1.TLSCertKey]
		w.runKubectl(append([]string{"--namespace=orders"}, strings.Fields(command)...)...)
		w.eventually("there is a new certificate after "+command, func() bool {
			after := w.secret("orders", "db-tls")
			return !bytes.Equal(after.Data[corev1.TLSCertKey], before) && handshake(w.ctx, caller, after, "db.orders.svc") == nil
		})
	}
}

func takeASecret(w *operatorWorld) {
	w.runKubectl("create", "secret", "generic", "password", "--namespace=orders", "--from-literal=password=precious")
	before := w.secret("orders", "password")
	w.applyCertificate("orders", "password", "")
	w.awaitCertificate("orders", "password", "SecretTaken")
	w.awaitEventAbout("orders", "password", "SecretTaken", "is left alone")
	if w.secret("orders", "password").ResourceVersion != before.ResourceVersion {
		w.t.Error("it was written")
	}
}

func deleteACertificate(w *operatorWorld) {
	w.runKubectl("delete", "bcert", "--all", "--namespace=orders")
	w.eventually("the Secrets have gone", func() bool {
		return w.secret("orders", "db-tls").Name == "" && w.secret("orders", "reports-tls").Name == ""
	})
	if w.secret("orders", berth.AuthoritySecretName).Name == "" || w.secret("orders", "password").Name == "" {
		w.t.Error("the CA or somebody else's Secret has gone too")
	}
}

func mistypeACertificate(w *operatorWorld) {
	w.applyCertificate("orders", "typed", "")
	for spec, phrase := range map[string]string{ //nolint:gosec // These name Secrets, and hold none.
		"{dnsNames: [db]}":                                        "spec.secretName: Required",
		"{secretName: typed}":                                     "needs a name",
		"{secretName: typed, dnsNames: []}":                       "needs a name",
		"{secretName: other, dnsNames: [db]}":                     "cannot be changed",
		"{secretName: Db_TLS, dnsNames: [db]}":                    "name of a Secret",
		"{secretName: berth-ca, dnsNames: [db]}":                  "holds the namespace's CA",
		`{secretName: typed, dnsNames: ["https://db:5432"]}`:      "no scheme, port",
		`{secretName: typed, dnsNames: ["a.*.svc"]}`:              "must be a host name",
		"{secretName: typed, dnsNames: [10.0.0.7]}":               "spec.ipAddresses",
		"{secretName: typed, ipAddresses: [10.0.0.0/8]}":          "no mask",
		`{secretName: typed, commonName: "a\u0000b"}`:             "printable ASCII",
		"{secretName: typed, dnsNames: [db], duration: 90d}":      "2160h for 90 days",
		"{secretName: typed, dnsNames: [db], duration: 1s}":       "from 10s",
		"{secretName: typed, dnsNames: [db], duration: 9999999h}": "to 43800h",
	} {
		if err := w.Apply(w.ctx, "orders", certificateManifest("typed", spec)); err == nil || !strings.Contains(err.Error(), phrase) {
			w.t.Errorf("%s gave %v, want %q", spec, err, phrase)
		}
	}
}

// shakeHandsThroughChanges has a quick and a slow kubelet for each side. The slow one is a second behind.
func shakeHandsThroughChanges(w *operatorWorld) {
	const lag = time.Second
	w.applyCertificate(w.namespace, "server", "duration: 36s")
	w.applyCertificate(w.namespace, "client", "duration: 30s")
	w.runKubectl("delete", "bcert", "db.orders.svc", "--namespace="+w.namespace)
	w.awaitCertificate(w.namespace, "server", "Current")
	w.awaitCertificate(w.namespace, "client", "Current")

	type mount struct {
		at             time.Time
		client, server *corev1.Secret
	}
	var mounts []mount
	presented := sets.New[string]()
	handshakes := 0
	shakeUntil := func(what string, holds func(mount) bool) {
		w.eventually(what, func() bool {
			quick := mount{at: time.Now(), client: w.secret(w.namespace, "client"), server: w.secret(w.namespace, "server")}
			mounts = slices.DeleteFunc(append(mounts, quick), func(m mount) bool { return quick.at.Sub(m.at) > lag })
			slow := mounts[0]
			w.must(handshake(w.ctx, quick.client, slow.server, "server"))
			w.must(handshake(w.ctx, slow.client, quick.server, "server"))
			handshakes += 2
			presented.Insert(string(quick.server.Data[corev1.TLSCertKey]), string(quick.client.Data[corev1.TLSCertKey]))
			return holds(quick)
		})
	}
	trusting := func(count int) func(mount) bool {
		return func(m mount) bool { return len(pki.ParseBundle(m.server.Data["ca.crt"])) == count }
	}

	shakeUntil("both are renewed", func(mount) bool { return len(presented) >= 4 })
	before := w.secret(w.namespace, "server")
	w.must(w.objects.Delete(w.ctx, w.secret(w.namespace, berth.AuthoritySecretName)))
	shakeUntil("two CAs are trusted", trusting(2))
	shakeUntil("only the new CA is trusted", trusting(1))
	shakeUntil("both are renewed again", func(mount) bool { return len(presented) >= 8 })

	w.t.Logf("%d handshakes with %d certificates", handshakes, len(presented))
	if bytes.Equal(before.Data["ca.crt"], w.secret(w.namespace, "server").Data["ca.crt"]) {
		w.t.Error("the CA is the same")
	}
	w.awaitEventAbout(w.namespace, berth.AuthoritySecretName, "CAReplaced", "The old one is trusted until")
}
