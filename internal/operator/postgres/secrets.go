package postgres

import (
	"context"
	"crypto/rand"
	"errors"
	"maps"
	"net"
	"net/url"
	"strconv"

	corev1 "k8s.io/api/core/v1"

	"berth.dev/berth/internal/postgres/instance"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

const keyAuthority = "ca.crt"

// keepSecrets makes a password only where there is none. So a user changes one by changing the Secret.
func (r *Reconciler) keepSecrets(ctx context.Context, v *view) error {
	internal := withPasswords(v.cluster, &v.internalSecret, suffixInternal, instance.KeyReplicationPassword, instance.KeyAPIPassword)
	v.identity().noteOn(&internal.ObjectMeta)

	app := withPasswords(v.cluster, &v.appSecret, suffixApp, instance.KeyAppPassword)
	for key, value := range connectionOf(v.cluster, string(app.Data[instance.KeyAppPassword])) {
		app.Data[key] = []byte(value)
	}
	if authority := v.tlsSecret.Data[keyAuthority]; len(authority) > 0 {
		app.Data[keyAuthority] = authority
	}
	return errors.Join(r.Store(ctx, &v.internalSecret, internal), r.Store(ctx, &v.appSecret, app))
}

// withPasswords returns a copy of a Secret, or a new one, that has a password under each key.
func withPasswords(cluster *berth.PostgresCluster, stored *corev1.Secret, suffix string, keys ...string) *corev1.Secret {
	secret := stored.DeepCopy()
	if !exists(stored) {
		secret.ObjectMeta = lastingMeta(cluster, cluster.Name+suffix)
	}
	secret.Data = map[string][]byte{}
	maps.Copy(secret.Data, stored.Data)
	for _, key := range keys {
		if len(secret.Data[key]) == 0 {
			secret.Data[key] = []byte(rand.Text())
		}
	}
	return secret
}

func hostOf(cluster *berth.PostgresCluster, suffix string) string {
	return cluster.Name + suffix + "." + cluster.Namespace + ".svc"
}

// connectionOf returns what an application needs, but for the CA.
func connectionOf(cluster *berth.PostgresCluster, password string) map[string]string {
	port := strconv.Itoa(instance.PostgresPort)
	uri := func(suffix string) string {
		address := url.URL{
			Scheme:   "postgresql",
			User:     url.UserPassword(ownerOf(cluster), password),
			Host:     net.JoinHostPort(hostOf(cluster, suffix), port),
			Path:     "/" + databaseOf(cluster),
			RawPath:  "/" + url.PathEscape(databaseOf(cluster)),
			RawQuery: "sslmode=require",
		}
		return address.String()
	}
	return map[string]string{
		"host":          hostOf(cluster, suffixReadWrite),
		"port":          port,
		"dbname":        databaseOf(cluster),
		"username":      ownerOf(cluster),
		"uri":           uri(suffixReadWrite),
		"read-only-uri": uri(suffixReadOnly),
	}
}
