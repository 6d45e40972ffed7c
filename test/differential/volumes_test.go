package differential

import (
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/component-helpers/storage/volume"

	"berth.dev/berth/internal/fixture"
	"berth.dev/berth/internal/model/group"
)

// The group's storage classes.
const (
	local   = fixture.LocalClass
	zonal   = "zonal"
	preMade = "pre-made"
)

// The forms that a member's data can take.
const (
	onNode         = "node affinity"
	inZone         = "zone affinity"
	byZoneLabel    = "zone label"
	byOldZoneLabel = "beta zone label"
	inZones        = "affinity to two zones"
	byZonesLabel   = "label of two zones"
	migrated       = "in-tree, migrated"
	anywhere       = "no affinity"
	selectedOnly   = "selected node only"
)

var (
	boundForms = []string{onNode, inZone, byZoneLabel, byOldZoneLabel, inZones, byZonesLabel, migrated, anywhere}
	forms      = append([]string{selectedOnly}, boundForms...)
)

const ebsDriver = "ebs.csi.aws.com"

// disks is the group's storage. Every claim is of 1Gi.
type disks struct {
	class string
	// claims is how many each member has, and scratch is true if one of them is ephemeral.
	claims  int
	scratch bool
	// room is how many more volumes each node can have.
	room map[string]int
	// served are the nodes that could have a new member's volumes, if they had the room.
	served []string
}

func (c *cluster) addDisks() {
	c.disks = disks{class: pick(c.dice, local, local, zonal, zonal, preMade), claims: 1, room: map[string]int{}}
	classes, drivers, pools := fixture.LocalDisks(c.nodes, "0")
	class := classes[0]
	class.Name = c.disks.class
	c.objects = append(c.objects, class)
	for i, node := range c.nodes {
		room := pick(c.dice, 0, 1, 1, 2, 3, 4, 15)
		if c.idle || class.Name == zonal {
			room = 15
		}
		c.disks.room[node.Name] = room
		c.disks.served = append(c.disks.served, node.Name)
		pools[i].Capacity = new(resource.MustParse(fmt.Sprint(room, "Gi")))
		c.addCSINode(node)
	}

	switch class.Name {
	case local:
		c.objects = append(c.objects, drivers[0])
		for _, pool := range pools {
			c.objects = append(c.objects, pool)
		}
	case zonal:
		class.Provisioner = ebsDriver
		c.maybeRestrict(class)
	case preMade:
		class.Provisioner = volume.NotSupportedProvisioner
		c.addPreMade()
	}
	c.addClaimTemplates()
	c.tell("disks: %+v", c.disks)
}

// addCSINode registers the zonal driver, which also serves in-tree volumes.
func (c *cluster) addCSINode(node *v1.Node) {
	const driversZoneKey = "topology.ebs.csi.aws.com/zone"
	node.Labels[driversZoneKey] = node.Labels[zoneKey]
	c.objects = append(c.objects, &storagev1.CSINode{
		ObjectMeta: metav1.ObjectMeta{
			Name:        node.Name,
			Annotations: map[string]string{v1.MigratedPluginsAnnotationKey: "kubernetes.io/aws-ebs"},
		},
		Spec: storagev1.CSINodeSpec{Drivers: []storagev1.CSINodeDriver{{Name: ebsDriver, TopologyKeys: []string{driversZoneKey}}}},
	})
}

func (c *cluster) maybeRestrict(class *storagev1.StorageClass) {
	if !c.oneIn(5) {
		return
	}
	requirement := v1.TopologySelectorLabelRequirement{Key: zoneKey, Values: []string{"a", "c"}}
	class.AllowedTopologies = []v1.TopologySelectorTerm{{MatchLabelExpressions: []v1.TopologySelectorLabelRequirement{requirement}}}
	c.disks.served = c.nodesWith(zoneKey, requirement.Values...)
}

func (c *cluster) addPreMade() {
	for _, node := range c.nodes {
		c.disks.room[node.Name] = min(max(c.disks.room[node.Name], 1), c.size())
		for i := range c.disks.room[node.Name] {
			pv := newVolume(fmt.Sprint(node.Name, "-", i), preMade)
			pv.Spec.NodeAffinity = requiring(hostKey, node.Name)
			pv.Status.Phase = v1.VolumeAvailable
			c.objects = append(c.objects, pv)
		}
	}
}

func (c *cluster) addClaimTemplates() {
	spec := &c.set.Spec.Template.Spec
	templates := fixture.StatefulSet("", 0, "0", "1Gi", "1Gi").Spec.VolumeClaimTemplates
	for i := range templates {
		templates[i].Spec.StorageClassName = new(c.disks.class)
	}
	c.set.Spec.VolumeClaimTemplates = templates[:1]
	if c.disks.class != preMade && c.oneIn(3) {
		c.disks.claims = 2
		c.disks.scratch = c.oneIn(2)
	}
	if c.disks.scratch {
		source := &v1.EphemeralVolumeSource{VolumeClaimTemplate: &v1.PersistentVolumeClaimTemplate{Spec: templates[1].Spec}}
		spec.Volumes = append(spec.Volumes, v1.Volume{Name: "scratch", VolumeSource: v1.VolumeSource{Ephemeral: source}})
	} else {
		c.set.Spec.VolumeClaimTemplates = templates[:c.disks.claims]
	}
	if c.oneIn(6) {
		c.addSharedClaim(templates[0].DeepCopy())
	}
}

// addSharedClaim has all members mount one volume.
func (c *cluster) addSharedClaim(claim *v1.PersistentVolumeClaim) {
	claim.ObjectMeta = metav1.ObjectMeta{Namespace: fixture.Namespace, Name: "backups"}
	claim.Spec.AccessModes = []v1.PersistentVolumeAccessMode{v1.ReadWriteMany}
	pv := c.bind(claim, "files")
	pv.Spec.AccessModes = claim.Spec.AccessModes
	if c.oneIn(2) {
		pv.Spec.NodeAffinity = requiring(zoneKey, "a", "b")
		c.disks.served = both(c.disks.served, c.nodesWith(zoneKey, "a", "b"))
	}
	source := v1.VolumeSource{PersistentVolumeClaim: &v1.PersistentVolumeClaimVolumeSource{ClaimName: claim.Name}}
	c.set.Spec.Template.Spec.Volumes = append(c.set.Spec.Template.Spec.Volumes, v1.Volume{Name: claim.Name, VolumeSource: source})
	c.tell("db shares a claim")
}

// member returns the pod of a member of db, its lasting claims and its ephemeral ones.
func (c *cluster) member(ordinal int) (pod *v1.Pod, lasting, ephemeral []*v1.PersistentVolumeClaim) {
	pod, lasting = fixture.Member(c.set, ordinal)
	pod.UID = uidOf(pod)
	if c.disks.scratch {
		claim := lasting[0].DeepCopy()
		claim.Name = pod.Name + "-scratch"
		claim.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(pod, v1.SchemeGroupVersion.WithKind("Pod"))}
		ephemeral = append(ephemeral, claim)
	}
	return pod, lasting, ephemeral
}

// giveData makes the volumes of some claims, as if for a pod on a node. It returns the nodes that reach them.
func (c *cluster) giveData(claims []*v1.PersistentVolumeClaim, form string, node *v1.Node) []string {
	zone := node.Labels[zoneKey]
	for _, claim := range claims {
		metav1.SetMetaDataAnnotation(&claim.ObjectMeta, volume.AnnSelectedNode, node.Name)
		if form == selectedOnly {
			c.addClaim(claim)
			continue
		}
		pv := c.bind(claim, c.disks.class)
		switch form {
		case onNode:
			pv.Spec.NodeAffinity = requiring(hostKey, node.Name)
			pv.Annotations = map[string]string{group.SiteKey: group.Site{zoneKey: zone}.String()}
		case inZone:
			pv.Spec.NodeAffinity = requiring(zoneKey, zone)
		case inZones:
			pv.Spec.NodeAffinity = requiring(zoneKey, zone, "b")
		case byZoneLabel:
			pv.Labels = map[string]string{zoneKey: zone}
		case byOldZoneLabel:
			pv.Labels = map[string]string{v1.LabelFailureDomainBetaZone: zone}
		case byZonesLabel:
			pv.Labels = map[string]string{zoneKey: zone + "__b"}
		case migrated:
			pv.Spec.AWSElasticBlockStore = &v1.AWSElasticBlockStoreVolumeSource{VolumeID: fmt.Sprint("vol-", len(c.objects))}
			pv.Spec.NodeAffinity = requiring(v1.LabelFailureDomainBetaZone, zone)
		}
	}
	switch form {
	case onNode, selectedOnly:
		return []string{node.Name}
	case inZones, byZonesLabel:
		return c.nodesWith(zoneKey, zone, "b")
	case anywhere:
		return c.nodesWith(tierKey, "fast", "slow")
	default:
		return c.nodesWith(zoneKey, zone)
	}
}

// bind adds a claim and a volume that is bound to it, and returns the volume.
func (c *cluster) bind(claim *v1.PersistentVolumeClaim, class string) *v1.PersistentVolume {
	c.addClaim(claim)
	pv := newVolume("pv-"+claim.Name, class)
	pv.Spec.ClaimRef = &v1.ObjectReference{Namespace: claim.Namespace, Name: claim.Name, UID: claim.UID}
	pv.Status.Phase = v1.VolumeBound
	claim.Spec.StorageClassName = &class
	claim.Spec.VolumeName = pv.Name
	claim.Status = v1.PersistentVolumeClaimStatus{Phase: v1.ClaimBound, Capacity: pv.Spec.Capacity}
	metav1.SetMetaDataAnnotation(&claim.ObjectMeta, volume.AnnBindCompleted, "yes")
	c.objects = append(c.objects, pv)
	return pv
}

func (c *cluster) addClaim(claim *v1.PersistentVolumeClaim) {
	claim.UID = types.UID("claim/" + claim.Name)
	claim.ResourceVersion = "1"
	c.objects = append(c.objects, claim)
}

func newVolume(name, class string) *v1.PersistentVolume {
	return &v1.PersistentVolume{
		ObjectMeta: metav1.ObjectMeta{Name: name, ResourceVersion: "1"},
		Spec: v1.PersistentVolumeSpec{
			StorageClassName: class,
			AccessModes:      []v1.PersistentVolumeAccessMode{v1.ReadWriteOnce},
			Capacity:         v1.ResourceList{v1.ResourceStorage: resource.MustParse("1Gi")},
		},
	}
}

// addSibling gives a member of db data in some form. It then runs, is away, or has lost its node.
func (c *cluster) addSibling(ordinal int, form string) {
	pod, claims, ephemeral := c.member(ordinal)
	node := c.anyNode()
	switch {
	case form == onNode && c.oneIn(8):
		gone := node.DeepCopy()
		gone.Name = "gone-" + pod.Name
		c.giveData(claims, form, gone)
		c.absent = append(c.absent, absentee{pod: pod, nodes: c.nodesWith(zoneKey, node.Labels[zoneKey]), lost: true})
		c.tell("%s has lost its node in zone %s", pod.Name, node.Labels[zoneKey])
	case c.oneIn(4):
		c.absent = append(c.absent, absentee{pod: pod, nodes: c.giveData(claims, form, node)})
		c.tell("%s is away from %s, by %s", pod.Name, node.Name, form)
	default:
		c.giveData(slices.Concat(claims, ephemeral), form, node)
		c.run(pod, node.Name)
	}
}

// both returns the names that are in two lists.
func both(a, b []string) []string {
	return slices.DeleteFunc(slices.Clone(a), func(name string) bool { return !slices.Contains(b, name) })
}
