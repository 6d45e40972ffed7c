package postgres

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"berth.dev/berth/internal/postgres/instance"
	"berth.dev/berth/internal/postgres/patroni"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// surroundingsOf returns the objects that the pods need, and that only the spec and the size decide.
func surroundingsOf(cluster *berth.PostgresCluster, size int) []client.Object {
	headless := serviceOf(cluster, suffixHeadless, "")
	headless.Spec.ClusterIP = corev1.ClusterIPNone
	headless.Spec.PublishNotReadyAddresses = true
	name := cluster.Name + suffixOther
	return []client.Object{
		certificateOf(cluster),
		&corev1.ServiceAccount{ObjectMeta: ownedMeta(cluster, name)},
		roleOf(cluster),
		&rbacv1.RoleBinding{
			ObjectMeta: ownedMeta(cluster, name),
			RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "Role", Name: name},
			Subjects:   []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: cluster.Namespace, Name: name}},
		},
		headless,
		serviceOf(cluster, suffixReadWrite, patroni.RolePrimary),
		serviceOf(cluster, suffixReadOnly, patroni.RoleReplica),
		budgetOf(cluster, size),
		policyOf(cluster),
	}
}

// serviceOf selects the pods of a role, or all if that is empty.
func serviceOf(cluster *berth.PostgresCluster, suffix, role string) *corev1.Service {
	selector := selectorOf(cluster)
	if role != "" {
		selector[berth.LabelRole] = role
	}
	port := corev1.ServicePort{
		Name:       "postgres",
		Protocol:   corev1.ProtocolTCP,
		Port:       instance.PostgresPort,
		TargetPort: intstr.FromInt32(instance.PostgresPort),
	}
	return &corev1.Service{
		ObjectMeta: ownedMeta(cluster, cluster.Name+suffix),
		Spec:       corev1.ServiceSpec{Selector: selector, Ports: []corev1.ServicePort{port}},
	}
}

func certificateOf(cluster *berth.PostgresCluster) *berth.Certificate {
	var names []berth.DNSName
	namespace := "." + cluster.Namespace
	for _, service := range []string{cluster.Name + suffixReadWrite, cluster.Name + suffixReadOnly, "*." + cluster.Name + suffixHeadless} {
		for _, domain := range []string{namespace + ".svc", namespace + ".svc.cluster.local", namespace, ""} {
			names = append(names, berth.DNSName(service+domain))
		}
	}
	return &berth.Certificate{
		ObjectMeta: lastingMeta(cluster, cluster.Name+suffixOther),
		Spec:       berth.CertificateSpec{SecretName: cluster.Name + suffixTLS, DNSNames: names},
	}
}

// roleOf is what Patroni and the supervisor may do. RBAC cannot limit a list or a create by name.
func roleOf(cluster *berth.PostgresCluster) *rbacv1.Role {
	var pods, records []string
	for ordinal := range berth.MaxInstances {
		pods = append(pods, instance.PodName(cluster.Name, ordinal))
	}
	for _, record := range []patroni.Record{patroni.Config, patroni.Leader, patroni.Sync, patroni.Failover} {
		records = append(records, record.Name(cluster.Name))
	}
	core := []string{corev1.GroupName}
	return &rbacv1.Role{
		ObjectMeta: ownedMeta(cluster, cluster.Name+suffixOther),
		Rules: []rbacv1.PolicyRule{
			{APIGroups: core, Resources: []string{"pods"}, Verbs: []string{"list", "watch"}},
			{APIGroups: core, Resources: []string{"pods"}, ResourceNames: pods, Verbs: []string{"patch"}},
			{APIGroups: core, Resources: []string{"configmaps"}, Verbs: []string{"list", "watch", "create"}},
			{APIGroups: core, Resources: []string{"configmaps"}, ResourceNames: records, Verbs: []string{"get", "patch"}},
		},
	}
}

// budgetOf lets one instance go at a time, the primary too, since that switches over as it stops. So no drain waits for the operator.
func budgetOf(cluster *berth.PostgresCluster, size int) *policyv1.PodDisruptionBudget {
	return &policyv1.PodDisruptionBudget{
		ObjectMeta: ownedMeta(cluster, cluster.Name+suffixOther),
		Spec: policyv1.PodDisruptionBudgetSpec{
			Selector:                   &metav1.LabelSelector{MatchLabels: selectorOf(cluster)},
			MinAvailable:               new(intstr.FromInt(size - 1)),
			UnhealthyPodEvictionPolicy: new(policyv1.AlwaysAllow),
		},
	}
}

func movesOf(cluster *berth.PostgresCluster) *berth.Moves {
	moves := cluster.Spec.Moves.DeepCopy()
	moves.Allow = cmp.Or(moves.Allow, berth.AllowReplaceLost)
	return moves
}

// policyOf leaves what the database must survive to the namespace's other policies.
func policyOf(cluster *berth.PostgresCluster) *berth.PlacementPolicy {
	return &berth.PlacementPolicy{
		ObjectMeta: ownedMeta(cluster, cluster.Name+suffixOther),
		Spec: berth.PlacementPolicySpec{
			Selector:  &berth.Selector{MatchLabels: map[string]berth.LabelValue{berth.LabelPostgresCluster: berth.LabelValue(cluster.Name)}},
			Placement: berth.Placement{DisruptionBudget: new(false)}, // It has its own.
			Moves:     movesOf(cluster),
		},
	}
}
