package postgres

import (
	"cmp"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"berth.dev/berth/internal/operator"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

const (
	kind = "PostgresCluster"
	// defaultSQLName is that of the application's database, and of its owner.
	defaultSQLName = "app"
	claimTemplate  = "data"
)

// What follows the cluster's name in those of its objects.
const (
	suffixReadWrite = "-rw"
	suffixReadOnly  = "-ro"
	suffixHeadless  = "-pods"
	suffixApp       = "-app"
	suffixInternal  = "-internal"
	suffixTLS       = "-tls"
	// suffixOther is for the kinds of which there is one.
	suffixOther = "-postgres"
)

func databaseOf(cluster *berth.PostgresCluster) string {
	return string(cmp.Or(cluster.Spec.Database, defaultSQLName))
}

func ownerOf(cluster *berth.PostgresCluster) string {
	return string(cmp.Or(cluster.Spec.Owner, defaultSQLName))
}

func selectorOf(cluster *berth.PostgresCluster) map[string]string {
	return map[string]string{berth.LabelPostgresCluster: cluster.Name}
}

// lastingMeta is that of an object which outlasts the cluster.
func lastingMeta(cluster *berth.PostgresCluster, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Namespace: cluster.Namespace,
		Name:      name,
		Labels:    map[string]string{berth.LabelPostgresCluster: cluster.Name, operator.LabelManagedBy: operator.Program},
	}
}

// ownedMeta is that of an object which goes with it.
func ownedMeta(cluster *berth.PostgresCluster, name string) metav1.ObjectMeta {
	meta := lastingMeta(cluster, name)
	meta.OwnerReferences = []metav1.OwnerReference{{
		APIVersion: berth.GroupVersion.String(),
		Kind:       kind,
		Name:       cluster.Name,
		UID:        cluster.UID,
		Controller: new(true),
	}}
	return meta
}
