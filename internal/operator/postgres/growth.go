package postgres

import (
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"berth.dev/berth/internal/model/drivers"
)

const annotationSelectedNode = "volume.kubernetes.io/selected-node"

// growthError says why the volumes are left as they are.
type growthError struct{ reason, problem string }

func (e growthError) Error() string { return e.problem + ", or set spec.storageGB back" }

func requestOf(claim *corev1.PersistentVolumeClaim) int64 {
	return claim.Spec.Resources.Requests.Storage().Value()
}

func inBytes(bytes int64) *resource.Quantity { return resource.NewQuantity(bytes, resource.BinarySI) }

func (v *view) wantedVolumeSize() int64 { return int64(v.cluster.Spec.StorageGB) * gibibyte }

// volumeSize returns what a new claim asks for: as much as the largest that has a volume. So a growth that is refused changes nothing.
func (v *view) volumeSize() int64 {
	var largest int64
	for _, m := range v.members() {
		if m.isBound() {
			largest = max(largest, requestOf(m.claim))
		}
	}
	if largest == 0 {
		return v.wantedVolumeSize()
	}
	return largest
}

// demand is space that a claim is about to take.
type demand struct {
	claim string
	bytes int64
	// node is nil if it is not known where.
	node *corev1.Node
}

// grow enlarges every claim, or none. A claim that cannot grow would be stuck, and leave the instances with different sizes.
func (r *Reconciler) grow(ctx context.Context, v *view) error {
	byClass := map[string][]*member{}
	for _, m := range v.members() {
		// The API server lets only a bound claim grow.
		if m.isBound() && requestOf(m.claim) < v.wantedVolumeSize() {
			class := ptr.Deref(m.claim.Spec.StorageClassName, "")
			byClass[class] = append(byClass[class], m)
		}
	}
	if len(byClass) == 0 {
		return nil
	}

	// Two databases must not both count on the same room.
	r.growing.Lock()
	defer r.growing.Unlock()
	for class, members := range byClass {
		if err := r.checkGrowth(ctx, class, members, v.wantedVolumeSize()); err != nil {
			return err
		}
	}
	if err := r.checkQuotas(ctx, v, byClass); err != nil {
		return err
	}
	for _, members := range byClass {
		for _, m := range members {
			grown := m.claim.DeepCopy()
			grown.Spec.Resources.Requests[corev1.ResourceStorage] = *inBytes(v.wantedVolumeSize())
			err := r.Client.Patch(ctx, grown, client.MergeFrom(m.claim))
			if apierrors.IsForbidden(err) {
				return growthError{reason: reasonNotExpandable, problem: fmt.Sprintf("%.500s; lift that", err)}
			}
			if err != nil {
				return fmt.Errorf("enlarging claim %s: %w", m.claimName(), err)
			}
			m.claim = grown
			r.record(ctx, v.cluster, eventGrowing, "Claim %s is to have %s", m.claimName(), inBytes(v.wantedVolumeSize()))
		}
	}
	return nil
}

// checkQuotas sums the growth. The API server would let the first claims grow, and refuse the last.
func (r *Reconciler) checkQuotas(ctx context.Context, v *view, byClass map[string][]*member) error {
	needed := map[corev1.ResourceName]int64{}
	for class, members := range byClass {
		for _, m := range members {
			growth := v.wantedVolumeSize() - requestOf(m.claim)
			needed[corev1.ResourceRequestsStorage] += growth
			needed[corev1.ResourceName(class+".storageclass.storage.k8s.io/requests.storage")] += growth
		}
	}
	var quotas corev1.ResourceQuotaList
	if err := r.Reader.List(ctx, &quotas, client.InNamespace(v.cluster.Namespace)); err != nil {
		return err
	}
	for _, quota := range quotas.Items {
		for name, bytes := range needed {
			hard, isLimited := quota.Spec.Hard[name]
			used := quota.Status.Used[name]
			if left := max(0, hard.Value()-used.Value()); isLimited && bytes > left {
				problem := fmt.Sprintf("the claims need %s more, and ResourceQuota %s has %s left; raise that",
					inBytes(bytes), quota.Name, inBytes(left))
				return growthError{reason: reasonNoRoom, problem: problem}
			}
		}
	}
	return nil
}

func (r *Reconciler) checkGrowth(ctx context.Context, className string, members []*member, size int64) error {
	var class storagev1.StorageClass
	if className != "" {
		if err := client.IgnoreNotFound(r.Reader.Get(ctx, client.ObjectKey{Name: className}, &class)); err != nil {
			return err
		}
	}
	if !ptr.Deref(class.AllowVolumeExpansion, false) {
		return growthError{reason: reasonNotExpandable, problem: fmt.Sprintf("StorageClass %q does not allow expansion; allow it", className)}
	}

	var published storagev1.CSIStorageCapacityList
	if err := r.Reader.List(ctx, &published); err != nil {
		return err
	}
	pools := slices.DeleteFunc(published.Items, func(pool storagev1.CSIStorageCapacity) bool { return pool.StorageClassName != className })
	reading := drivers.Read(&class)
	if len(pools) == 0 || reading.Capacity == drivers.Ignore {
		return nil // As for a new volume, room that is not known does not block.
	}

	var wanted []demand
	for _, m := range members {
		d, err := r.demandOf(ctx, m.claim, reading.Round(size)-reading.Round(requestOf(m.claim)))
		if err != nil {
			return err
		}
		if m.node != nil {
			d.node = m.node
		}
		wanted = append(wanted, d)
	}
	inFlight, err := r.readInFlight(ctx, reading)
	if err != nil {
		return err
	}
	return checkRoom(pools, wanted, inFlight, reading.Capacity)
}

func (r *Reconciler) demandOf(ctx context.Context, claim *corev1.PersistentVolumeClaim, bytes int64) (demand, error) {
	node, err := r.readNode(ctx, claim.Annotations[annotationSelectedNode])
	return demand{claim: claim.Name, bytes: bytes, node: node}, err
}

// readInFlight returns what the claims of all namespaces have asked of a class's pools, and have not got yet.
func (r *Reconciler) readInFlight(ctx context.Context, reading *drivers.Reading) ([]demand, error) {
	var classes storagev1.StorageClassList
	var claims corev1.PersistentVolumeClaimList
	if err := errors.Join(r.Reader.List(ctx, &classes), r.Reader.List(ctx, &claims)); err != nil {
		return nil, err
	}
	sharesPool := map[string]bool{}
	for i := range classes.Items {
		sharesPool[classes.Items[i].Name] = reading.SharesPool(drivers.Read(&classes.Items[i]))
	}
	var inFlight []demand
	for i := range claims.Items {
		claim := &claims.Items[i]
		lacking := requestOf(claim) - claim.Status.Capacity.Storage().Value()
		if lacking <= 0 || !sharesPool[ptr.Deref(claim.Spec.StorageClassName, "")] {
			continue
		}
		d, err := r.demandOf(ctx, claim, lacking)
		if err != nil {
			return nil, err
		}
		inFlight = append(inFlight, d)
	}
	return inFlight, nil
}

// checkRoom wants room in every pool that a volume's node reaches, since nothing says in which of them the volume is.
func checkRoom(pools []storagev1.CSIStorageCapacity, wanted, inFlight []demand, meaning drivers.Capacity) error {
	for _, d := range wanted {
		isFound := false
		for i := range pools {
			pool := &pools[i]
			if !isIn(pool, d) {
				continue
			}
			isFound = true
			needed, free := d.bytes, freeIn(pool)
			if meaning.Falls() {
				needed = sumIn(pool, wanted)
				free = max(0, free-sumIn(pool, inFlight))
			}
			if needed > free {
				problem := fmt.Sprintf("claim %s cannot grow on node %s: %s needed, %s free; add disk there, or move the instance",
					d.claim, d.node.Name, inBytes(needed), inBytes(free/mebibyte*mebibyte))
				return growthError{reason: reasonNoRoom, problem: problem}
			}
		}
		if !isFound {
			problem := fmt.Sprintf("no free space is published for where claim %s is; bring its node back, or replace the instance", d.claim)
			return growthError{reason: reasonNoRoom, problem: problem}
		}
	}
	return nil
}

func isIn(pool *storagev1.CSIStorageCapacity, d demand) bool {
	selector, err := metav1.LabelSelectorAsSelector(pool.NodeTopology)
	return err == nil && d.node != nil && selector.Matches(labels.Set(d.node.Labels))
}

func sumIn(pool *storagev1.CSIStorageCapacity, demands []demand) (bytes int64) {
	for _, d := range demands {
		if isIn(pool, d) {
			bytes += d.bytes
		}
	}
	return bytes
}

// freeIn takes the largest volume that can be made for the free space, where a driver publishes only that.
func freeIn(pool *storagev1.CSIStorageCapacity) int64 {
	switch {
	case pool.Capacity != nil:
		return pool.Capacity.Value()
	case pool.MaximumVolumeSize != nil:
		return pool.MaximumVolumeSize.Value()
	}
	return 0
}
