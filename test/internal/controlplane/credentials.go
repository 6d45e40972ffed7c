package controlplane

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
)

// The files in a cluster's directory that all its processes share.
const (
	// CertFile is the certificate that every server presents, with the authority that signed it.
	CertFile = "serving.crt"
	// SigningKeyFile signs the tokens of service accounts.
	SigningKeyFile = "service-accounts.key"
	// ProxyCertFile is what the API server presents to the servers behind it. It is its own authority.
	ProxyCertFile = "aggregator.crt"
	// ProxyKeyFile is that certificate's key.
	ProxyKeyFile = "aggregator.key"

	keyFile   = "serving.key"
	tokenFile = "tokens.csv"
)

// proxyName is who the API server is to the servers behind it.
const proxyName = "aggregator"

// Credentials are made afresh for each cluster.
type Credentials struct {
	// AdminToken is of the group system:masters, and SchedulerToken of the user system:kube-scheduler.
	AdminToken, SchedulerToken string

	cert []byte
}

// WriteCredentials writes a cluster's credentials into dir. The certificate is for loopback and the given addresses.
func WriteCredentials(dir string, addresses ...net.IP) (*Credentials, error) {
	certPEM, keyPEM, err := cert.GenerateSelfSignedCertKey("127.0.0.1", addresses, nil)
	if err != nil {
		return nil, fmt.Errorf("making a serving certificate: %w", err)
	}
	signingKey, err := keyutil.MakeEllipticPrivateKeyPEM()
	if err != nil {
		return nil, fmt.Errorf("making a signing key: %w", err)
	}
	c := &Credentials{cert: certPEM, AdminToken: rand.Text(), SchedulerToken: rand.Text()}
	tokens := fmt.Sprintf("%s,admin,admin,system:masters\n%s,system:kube-scheduler,kube-scheduler\n", c.AdminToken, c.SchedulerToken)
	return c, errors.Join(
		writeProxyCertificate(dir),
		os.WriteFile(filepath.Join(dir, CertFile), certPEM, 0o600),
		os.WriteFile(filepath.Join(dir, keyFile), keyPEM, 0o600),
		os.WriteFile(filepath.Join(dir, SigningKeyFile), signingKey, 0o600),
		os.WriteFile(filepath.Join(dir, tokenFile), []byte(tokens), 0o600),
	)
}

// writeProxyCertificate writes a client certificate that is its own authority.
func writeProxyCertificate(dir string) error {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return err
	}
	certificate, err := cert.NewSelfSignedCACert(cert.Config{CommonName: proxyName}, key)
	if err != nil {
		return err
	}
	certPEM, certErr := cert.EncodeCertificates(certificate)
	keyPEM, keyErr := keyutil.MarshalPrivateKeyToPEM(key)
	return errors.Join(certErr, keyErr,
		os.WriteFile(filepath.Join(dir, ProxyCertFile), certPEM, 0o600),
		os.WriteFile(filepath.Join(dir, ProxyKeyFile), keyPEM, 0o600))
}

// KubeconfigContext names the context of every kubeconfig, and its cluster and user.
const KubeconfigContext = "berth-test"

// WriteKubeconfig writes a kubeconfig for the API server at the URL server.
func (c *Credentials) WriteKubeconfig(path, server, token string) error {
	const name = KubeconfigContext
	return clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{name: {Server: server, CertificateAuthorityData: c.cert}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: {Token: token}},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name}},
		CurrentContext: name,
	}, path)
}
