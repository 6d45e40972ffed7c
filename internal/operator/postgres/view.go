package postgres

import (
	"context"
	"errors"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"berth.dev/berth/internal/operator"
	"berth.dev/berth/internal/postgres/instance"
	"berth.dev/berth/internal/postgres/patroni"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// view is what a pass has read. An object that does not exist is an empty one, with no UID.
type view struct {
	cluster *berth.PostgresCluster
	set     appsv1.StatefulSet
	// all has an entry for every ordinal that an instance can have.
	all []*member

	appSecret      corev1.Secret
	internalSecret corev1.Secret
	tlsSecret      corev1.Secret
	// stored are the settings as the last pass left them, or nil.
	stored *instance.Settings

	config   corev1.ConfigMap
	leader   corev1.ConfigMap
	sync     corev1.ConfigMap
	failover corev1.ConfigMap

	// size is how many instances there are to be now. It follows a smaller spec one step at a time.
	size     int
	settings instance.Settings
}

// member is one instance. Its pod, its claim and its node are each nil if there is none.
type member struct {
	name    string
	ordinal int
	pod     *corev1.Pod
	claim   *corev1.PersistentVolumeClaim
	node    *corev1.Node
	status  patroni.Status
}

func exists(object client.Object) bool { return object.GetUID() != "" }

// takenError says that an object has the name of one of the cluster's, and is somebody else's.
type takenError struct{ kind, name string }

func (e takenError) Error() string {
	return fmt.Sprintf("%s %s was not made for this PostgresCluster, and is left alone; remove it, or choose another metadata.name",
		e.kind, e.name)
}

func isOwn(cluster *berth.PostgresCluster, object client.Object) bool {
	return object.GetLabels()[berth.LabelPostgresCluster] == cluster.Name || metav1.IsControlledBy(object, cluster)
}

func (r *Reconciler) read(ctx context.Context, cluster *berth.PostgresCluster) (*view, error) {
	v := &view{cluster: cluster}
	var settings corev1.ConfigMap
	for _, wanted := range []struct {
		name string
		into client.Object
	}{
		{name: cluster.Name, into: &v.set},
		{name: cluster.Name + suffixApp, into: &v.appSecret},
		{name: cluster.Name + suffixInternal, into: &v.internalSecret},
		{name: instance.SettingsName(cluster.Name), into: &settings},
		{name: patroni.Config.Name(cluster.Name), into: &v.config},
		// Patroni clears a request after the lock has changed hands. In this order, one that is done never looks undone.
		{name: patroni.Failover.Name(cluster.Name), into: &v.failover},
		{name: patroni.Leader.Name(cluster.Name), into: &v.leader},
		{name: patroni.Sync.Name(cluster.Name), into: &v.sync},
	} {
		if err := r.readOwn(ctx, cluster, wanted.name, wanted.into); err != nil {
			return nil, err
		}
	}
	if stored, err := instance.SettingsIn(&settings); err == nil {
		v.stored = &stored
	}

	tlsErr := r.Reader.Get(ctx, client.ObjectKey{Namespace: cluster.Namespace, Name: cluster.Name + suffixTLS}, &v.tlsSecret)
	if err := errors.Join(client.IgnoreNotFound(tlsErr), r.readMembers(ctx, v)); err != nil {
		return nil, err
	}
	if exists(&v.tlsSecret) && v.tlsSecret.Annotations[berth.AnnotationCertificate] != cluster.Name+suffixOther {
		return nil, takenError{kind: "Secret", name: v.tlsSecret.Name}
	}
	return v, nil
}

// readOwn leaves the object empty if there is none.
func (r *Reconciler) readOwn(ctx context.Context, cluster *berth.PostgresCluster, name string, into client.Object) error {
	err := r.Reader.Get(ctx, client.ObjectKey{Namespace: cluster.Namespace, Name: name}, into)
	if apierrors.IsNotFound(err) {
		return nil
	}
	if err != nil {
		return err
	}
	if !isOwn(cluster, into) {
		return takenError{kind: operator.KindOf(into), name: name}
	}
	return nil
}

func (r *Reconciler) readMembers(ctx context.Context, v *view) error {
	var pods corev1.PodList
	var claims corev1.PersistentVolumeClaimList
	ofCluster := []client.ListOption{client.InNamespace(v.cluster.Namespace), client.MatchingLabels(selectorOf(v.cluster))}
	if err := errors.Join(r.Reader.List(ctx, &pods, ofCluster...), r.Reader.List(ctx, &claims, ofCluster...)); err != nil {
		return err
	}
	for ordinal := range berth.MaxInstances {
		m := &member{name: instance.PodName(v.cluster.Name, ordinal), ordinal: ordinal}
		v.all = append(v.all, m)
		if i := slices.IndexFunc(claims.Items, func(c corev1.PersistentVolumeClaim) bool { return c.Name == m.claimName() }); i >= 0 {
			m.claim = &claims.Items[i]
		} else if ordinal < int(v.cluster.Spec.Instances) {
			// A StatefulSet mounts whichever claim has the name.
			if err := r.readOwn(ctx, v.cluster, m.claimName(), &corev1.PersistentVolumeClaim{}); err != nil {
				return err
			}
		}

		i := slices.IndexFunc(pods.Items, func(p corev1.Pod) bool { return p.Name == m.name })
		if i < 0 {
			continue
		}
		m.pod = &pods.Items[i]
		m.status = patroni.StatusOf(m.pod)
		node, err := r.readNode(ctx, m.pod.Spec.NodeName)
		if err != nil {
			return err
		}
		m.node = node
	}
	return nil
}

// readNode returns nil if the name is empty, or there is no such node.
func (r *Reconciler) readNode(ctx context.Context, name string) (*corev1.Node, error) {
	if name == "" {
		return nil, nil //nolint:nilnil // That is no fault.
	}
	node := &corev1.Node{}
	if err := r.Reader.Get(ctx, client.ObjectKey{Name: name}, node); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	return node, nil
}

func (m *member) claimName() string { return claimTemplate + "-" + m.name }

func (m *member) isBound() bool { return m.claim != nil && m.claim.Status.Phase == corev1.ClaimBound }

func (m *member) isPresent() bool { return m.pod != nil && m.pod.DeletionTimestamp == nil }

func (m *member) isReady() bool {
	return m.isPresent() && slices.ContainsFunc(m.pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}

func (m *member) isRunning() bool {
	return m.pod != nil && slices.ContainsFunc(m.pod.Status.ContainerStatuses, func(c corev1.ContainerStatus) bool {
		return c.Name == containerName && c.State.Running != nil
	})
}

// cannotStart is false for a container that has ended once, and is about to be started again.
func (m *member) cannotStart() bool {
	if m.pod == nil {
		return false
	}
	keepsEnding := slices.ContainsFunc(m.pod.Status.ContainerStatuses, func(c corev1.ContainerStatus) bool {
		return c.State.Waiting != nil && c.State.Waiting.Reason == "CrashLoopBackOff"
	})
	return m.pod.Status.Phase == corev1.PodPending || keepsEnding || m.status.State == patroni.StateStartFailed
}

func (m *member) isCordoned() bool { return m.node != nil && m.node.Spec.Unschedulable }

// members returns the instances that there are to be now.
func (v *view) members() []*member { return v.all[:min(v.size, len(v.all))] }

// member returns nil if no instance has the name.
func (v *view) member(name string) *member {
	i := slices.IndexFunc(v.all, func(m *member) bool { return m.name == name })
	if i < 0 {
		return nil
	}
	return v.all[i]
}

// leavingPrimary returns the holder of the lock if its pod is being deleted, and else nil. It switches over by itself.
func (v *view) leavingPrimary() *member {
	holder := v.member(v.leader.Annotations[patroni.KeyLeader])
	if holder == nil || holder.pod == nil || holder.isPresent() {
		return nil
	}
	return holder
}

// primary returns nil unless the holder of the lock serves as one.
func (v *view) primary() *member {
	holder := v.member(v.leader.Annotations[patroni.KeyLeader])
	if holder == nil || !holder.isReady() || !holder.status.IsPrimary() {
		return nil
	}
	return holder
}

func (v *view) isSynchronous() bool {
	return v.cluster.Spec.Replication != berth.ReplicationAsynchronous
}

func (v *view) isVoter(m *member) bool { return slices.Contains(patroni.Voters(&v.sync), m.name) }

// isHealthy reports whether an instance is the primary, or could take its place.
func (v *view) isHealthy(m *member) bool {
	if m == v.primary() {
		return true
	}
	isCounted := !v.isSynchronous() || v.isVoter(m)
	return m.isReady() && m.status.IsStreaming() && isCounted
}

// firstUnhealthy returns nil if all of some instances are healthy.
func (v *view) firstUnhealthy(members []*member) *member {
	for _, m := range members {
		if !v.isHealthy(m) {
			return m
		}
	}
	return nil
}

// isOutdated reports whether an instance's pod differs from the StatefulSet's template, as far as that is known yet.
func (v *view) isOutdated(m *member) bool {
	isKnown := v.set.Status.ObservedGeneration == v.set.Generation && v.set.Status.UpdateRevision != ""
	return isKnown && m.isPresent() && m.pod.Labels[appsv1.StatefulSetRevisionLabel] != v.set.Status.UpdateRevision
}

// currentSize returns how many instances there are to be, before any is removed.
func (v *view) currentSize() int {
	size := int(v.cluster.Spec.Instances)
	if v.identity().isZero() {
		return size // There is no data to take care of.
	}
	if exists(&v.set) {
		return max(size, min(int(*v.set.Spec.Replicas), berth.MaxInstances))
	}
	// The cluster has been applied again, or its StatefulSet is being made again. Those that have the last commits must come back.
	needed := append(patroni.Voters(&v.sync), v.sync.Annotations[patroni.KeyLeader], v.leader.Annotations[patroni.KeyLeader])
	for _, m := range v.all {
		if m.isPresent() || slices.Contains(needed, m.name) {
			size = max(size, m.ordinal+1)
		}
	}
	return size
}
