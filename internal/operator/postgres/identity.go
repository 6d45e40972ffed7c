package postgres

import (
	"context"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"berth.dev/berth/internal/postgres/patroni"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// These are on the internal Secret, and on each claim that has had the data. So any one of those objects says that the database
// exists, though Patroni's records be lost and a move have deleted the first instance's claim.
const (
	annotationIdentifier = "berth.dev/system-identifier"
	annotationVersion    = "berth.dev/postgres-version"
	annotationDatabase   = "berth.dev/postgres-database"
	annotationOwner      = "berth.dev/postgres-owner"
)

// identity is that of a database which exists.
type identity struct {
	// identifier is the number that initdb has given it.
	identifier string
	version    string
	database   string
	owner      string
}

func (i identity) isZero() bool { return i.identifier == "" }

func identityOn(object metav1.Object) identity {
	noted := object.GetAnnotations()
	return identity{
		identifier: noted[annotationIdentifier],
		version:    noted[annotationVersion],
		database:   noted[annotationDatabase],
		owner:      noted[annotationOwner],
	}
}

// identityOf returns that of a database which is as a cluster describes it.
func identityOf(cluster *berth.PostgresCluster, identifier string) identity {
	return identity{identifier: identifier, version: cluster.Spec.Version, database: databaseOf(cluster), owner: ownerOf(cluster)}
}

func (i identity) noteOn(meta *metav1.ObjectMeta) {
	if i.isZero() {
		return
	}
	metav1.SetMetaDataAnnotation(meta, annotationIdentifier, i.identifier)
	metav1.SetMetaDataAnnotation(meta, annotationVersion, i.version)
	metav1.SetMetaDataAnnotation(meta, annotationDatabase, i.database)
	metav1.SetMetaDataAnnotation(meta, annotationOwner, i.owner)
}

// identity returns a zero one if nothing says that the database exists.
func (v *view) identity() identity {
	if noted := identityOn(&v.internalSecret); !noted.isZero() {
		return noted
	}
	if noted := v.identityOnClaims(); !noted.isZero() {
		return noted
	}
	return identityOf(v.cluster, v.config.Annotations[patroni.KeyIdentifier])
}

func (v *view) identityOnClaims() identity {
	for _, m := range v.all {
		if m.claim != nil && !identityOn(m.claim).isZero() {
			return identityOn(m.claim)
		}
	}
	return identity{}
}

// mismatchError says that a cluster has been applied again, and differs from its data in what cannot be changed.
type mismatchError struct{ stored identity }

func (e mismatchError) Error() string {
	return fmt.Sprintf("the data of this name has spec.version %q, spec.database %q and spec.owner %q; "+
		"delete the PostgresCluster, and apply it with those", e.stored.version, e.stored.database, e.stored.owner)
}

func (v *view) checkIdentity() error {
	known := v.identity()
	if !known.isZero() && known != identityOf(v.cluster, known.identifier) {
		return mismatchError{stored: known}
	}
	return nil
}

// restoreVoters is for a database that has lost Patroni's record of who has every commit. Without one, the first instance to
// start would be promoted, however old its data, and the others be rewound to that.
func (r *Reconciler) restoreVoters(ctx context.Context, v *view) error {
	voters := v.votersToRestore()
	if len(voters) == 0 || slices.Equal(voters, patroni.Voters(&v.sync)) {
		return nil
	}
	return r.writeRecord(ctx, v.cluster, patroni.Sync, &v.sync, patroni.AskAll(voters))
}

// votersToRestore returns none unless the record has been lost. It follows the claims, so that one which is deleted is not waited for.
func (v *view) votersToRestore() (withData []string) {
	for _, m := range v.all {
		wasRemoved := exists(&v.set) && m.ordinal >= int(*v.set.Spec.Replicas)
		isKept := m.claim != nil && m.claim.DeletionTimestamp == nil
		if isKept && !identityOn(m.claim).isZero() && !wasRemoved {
			withData = append(withData, m.name)
		}
	}
	// One instance alone has no record.
	isLost := v.sync.Annotations[patroni.KeyLeader] == "" && len(withData) > 1
	if (isLost || v.isAskingAll()) && v.isSynchronous() && v.primary() == nil {
		return withData
	}
	return nil
}

func (v *view) isAskingAll() bool {
	return v.sync.Annotations[patroni.KeyLeader] == patroni.UnknownLeader
}

// markClaims notes the identity on the claim of each instance that runs. Patroni runs none with another.
func (r *Reconciler) markClaims(ctx context.Context, v *view) error {
	known := v.identity()
	for _, m := range v.all {
		hasData := m.claim != nil && m.isPresent() && m.status.State == patroni.StateRunning
		if known.isZero() || !hasData || identityOn(m.claim) == known {
			continue
		}
		patch := client.MergeFromWithOptions(m.claim.DeepCopy(), client.MergeFromWithOptimisticLock{})
		known.noteOn(&m.claim.ObjectMeta)
		if err := r.Client.Patch(ctx, m.claim, patch); err != nil {
			return fmt.Errorf("marking claim %s: %w", m.claimName(), err)
		}
	}
	return nil
}
