package sandbox

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
)

// The files in a cluster's directory that all its processes share.
const (
	certFile       = "serving.crt"
	keyFile        = "serving.key"
	signingKeyFile = "service-accounts.key"
	tokenFile      = "tokens.csv"
	proxyCertFile  = "aggregator.crt"
	proxyKeyFile   = "aggregator.key"
)

// proxyName is who the aggregator is to the servers behind it.
const proxyName = "aggregator"

// credentials are made afresh for each cluster.
type credentials struct {
	// cert is the loopback certificate that every server presents, with the authority that signed it.
	cert                       []byte
	adminToken, schedulerToken string
}

func writeCredentials(dir string) (credentials, error) {
	certPEM, keyPEM, err := cert.GenerateSelfSignedCertKey(loopback, nil, nil)
	if err != nil {
		return credentials{}, fmt.Errorf("making a serving certificate: %w", err)
	}
	signingKey, err := keyutil.MakeEllipticPrivateKeyPEM()
	if err != nil {
		return credentials{}, fmt.Errorf("making a signing key: %w", err)
	}
	creds := credentials{cert: certPEM, adminToken: rand.Text(), schedulerToken: rand.Text()}
	tokens := fmt.Sprintf("%s,admin,admin,system:masters\n%s,system:kube-scheduler,kube-scheduler\n",
		creds.adminToken, creds.schedulerToken)
	return creds, errors.Join(
		writeProxyCertificate(dir),
		os.WriteFile(filepath.Join(dir, certFile), certPEM, 0o600),
		os.WriteFile(filepath.Join(dir, keyFile), keyPEM, 0o600),
		os.WriteFile(filepath.Join(dir, signingKeyFile), signingKey, 0o600),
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
		os.WriteFile(filepath.Join(dir, proxyCertFile), certPEM, 0o600), os.WriteFile(filepath.Join(dir, proxyKeyFile), keyPEM, 0o600))
}

// writeKubeconfig writes a kubeconfig for this cluster and returns its path.
func (c *Cluster) writeKubeconfig(user, token string) (string, error) {
	const name = "berth-sandbox"
	path := c.path(user + ".kubeconfig")
	return path, clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters: map[string]*clientcmdapi.Cluster{
			name: {Server: c.Config.Host, CertificateAuthorityData: c.credentials.cert},
		},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{user: {Token: token}},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: user}},
		CurrentContext: name,
	}, path)
}

// servingFlags make a Kubernetes component listen on loopback with the cluster's certificate.
func (c *Cluster) servingFlags(port string) []string {
	return []string{
		"--bind-address=" + loopback,
		"--secure-port=" + port,
		"--tls-cert-file=" + c.path(certFile),
		"--tls-private-key-file=" + c.path(keyFile),
	}
}
