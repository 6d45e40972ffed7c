package controlplane

import "path/filepath"

// APIServerEnvironment spares the API server, which uses most of a run's CPU, and much of that for collecting a small heap.
var APIServerEnvironment = []string{"GOGC=300", "GOMEMLIMIT=4GiB"}

// EtcdFlags are for an etcd of one member, whose data need not outlast the machine.
func EtcdFlags(dir, clientURL, peerURL string) []string {
	return []string{
		"--data-dir=" + filepath.Join(dir, "etcd"),
		"--listen-client-urls=" + clientURL,
		"--advertise-client-urls=" + clientURL,
		"--listen-peer-urls=" + peerURL,
		"--initial-advertise-peer-urls=" + peerURL,
		"--initial-cluster=default=" + peerURL,
		"--unsafe-no-fsync",
		"--log-level=warn",
	}
}

// ServingFlags make a Kubernetes component present the cluster's certificate.
func ServingFlags(dir string) []string {
	return []string{
		"--tls-cert-file=" + filepath.Join(dir, CertFile),
		"--tls-private-key-file=" + filepath.Join(dir, keyFile),
	}
}

// APIServerFlags set up authentication, RBAC, service accounts and aggregation. Services get addresses in 10.96.0.0/16.
func APIServerFlags(dir, etcdURL string) []string {
	return []string{
		"--etcd-servers=" + etcdURL,
		"--service-cluster-ip-range=10.96.0.0/16",
		"--authorization-mode=RBAC",
		"--token-auth-file=" + filepath.Join(dir, tokenFile),
		"--service-account-issuer=https://kubernetes.default.svc",
		"--service-account-key-file=" + filepath.Join(dir, SigningKeyFile),
		"--service-account-signing-key-file=" + filepath.Join(dir, SigningKeyFile),
		"--client-ca-file=" + filepath.Join(dir, CertFile),
		"--proxy-client-cert-file=" + filepath.Join(dir, ProxyCertFile),
		"--proxy-client-key-file=" + filepath.Join(dir, ProxyKeyFile),
		"--requestheader-client-ca-file=" + filepath.Join(dir, ProxyCertFile),
		"--requestheader-allowed-names=" + proxyName,
		"--requestheader-username-headers=X-Remote-User",
		"--requestheader-group-headers=X-Remote-Group",
		"--requestheader-extra-headers-prefix=X-Remote-Extra-",
	}
}
