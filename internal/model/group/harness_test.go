package group_test

import (
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/client-go/tools/cache"

	"berth.dev/berth/internal/fixture"
	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/model/recognise"
	"berth.dev/berth/internal/model/topology"
)

const (
	namespace = "shop"
	inGroup   = "berth.dev/group=db "
	asMember  = "berth.dev/member="
	members   = "berth.dev/members"
	retiring  = "berth.dev/retiring"
)

// store holds objects on nodes n0000 and n0001 in zone a, and n0002 in zone b.
type store struct {
	group.Index
	t     *testing.T
	fleet *topology.Fleet
	// pending are added to the indexes only when they are read, so that a test can change what it has made.
	pending []any
}

func newStore(t *testing.T) *store {
	t.Helper()
	indexer := func() cache.Indexer { return cache.NewIndexer(cache.MetaNamespaceKeyFunc, cache.Indexers{}) }
	s := &store{t: t, fleet: topology.NewFleet(fixture.Nodes("a", "a", "b"))}
	s.Pods, s.Claims, s.Volumes, s.StatefulSets = indexer(), indexer(), indexer(), indexer()
	var err error
	s.Recognisers, err = recognise.New(field.NewPath("recognisers"), nil)
	s.must(err)
	s.must(s.AddIndexers())
	return s
}

func (s *store) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *store) flush() {
	s.t.Helper()
	for _, obj := range s.pending {
		switch obj.(type) {
		case *v1.Pod:
			s.must(s.Pods.Add(obj))
		case *v1.PersistentVolumeClaim:
			s.must(s.Claims.Add(obj))
		case *v1.PersistentVolume:
			s.must(s.Volumes.Add(obj))
		default:
			s.must(s.StatefulSets.Add(obj))
		}
	}
	s.pending = nil
}

// meta reads labels that are written "a=b c=d".
func meta(name, labels string) metav1.ObjectMeta {
	m := metav1.ObjectMeta{Namespace: namespace, Name: name, Annotations: map[string]string{}}
	for pair := range strings.FieldsSeq(labels) {
		key, value, _ := strings.Cut(pair, "=")
		metav1.SetMetaDataLabel(&m, key, value)
	}
	return m
}

func (s *store) pod(name, labels string, claims ...string) *v1.Pod {
	pod := &v1.Pod{ObjectMeta: meta(name, labels)}
	for _, claim := range claims {
		pod.Spec.Volumes = append(pod.Spec.Volumes, v1.Volume{Name: claim, VolumeSource: v1.VolumeSource{
			PersistentVolumeClaim: &v1.PersistentVolumeClaimVolumeSource{ClaimName: claim},
		}})
	}
	s.pending = append(s.pending, pod)
	return pod
}

// set adds a StatefulSet with the claim template "data".
func (s *store) set(name, labels string, replicas int32) *appsv1.StatefulSet {
	set := &appsv1.StatefulSet{ObjectMeta: meta(name, ""), Spec: appsv1.StatefulSetSpec{
		Replicas: &replicas, Template: v1.PodTemplateSpec{ObjectMeta: meta("", labels)},
		VolumeClaimTemplates: []v1.PersistentVolumeClaim{{ObjectMeta: meta("data", "")}},
	}}
	s.pending = append(s.pending, set)
	return set
}

func (s *store) podOf(set *appsv1.StatefulSet, ordinal string) *v1.Pod {
	pod := s.pod(set.Name+"-"+ordinal, "", "data-"+set.Name+"-"+ordinal)
	pod.Labels = set.Spec.Template.Labels
	pod.OwnerReferences = []metav1.OwnerReference{{Kind: "StatefulSet", Name: set.Name, Controller: new(true)}}
	return pod
}

func (s *store) claim(name, labels string) *v1.PersistentVolumeClaim {
	claim := &v1.PersistentVolumeClaim{ObjectMeta: meta(name, labels)}
	s.pending = append(s.pending, claim)
	return claim
}

// bind gives a claim a volume that is on the nodes with a label, or anywhere if the key is empty.
func (s *store) bind(claim *v1.PersistentVolumeClaim, key string, values ...string) *v1.PersistentVolumeClaim {
	pv := &v1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: "pv-" + claim.Name}}
	if key != "" {
		pv.Spec.NodeAffinity = &v1.VolumeNodeAffinity{Required: &v1.NodeSelector{NodeSelectorTerms: []v1.NodeSelectorTerm{{
			MatchExpressions: []v1.NodeSelectorRequirement{{Key: key, Operator: v1.NodeSelectorOpIn, Values: values}},
		}}}}
	}
	claim.Spec.VolumeName, claim.Status.Phase = pv.Name, v1.ClaimBound
	s.pending = append(s.pending, pv)
	return claim
}

// data adds a claim whose volume is on one node.
func (s *store) data(name, labels, node string) *v1.PersistentVolumeClaim {
	return s.bind(s.claim(name, labels), v1.LabelHostname, node)
}

// declare stands in for the operator's resource.
func (s *store) declare(declared ...recognise.Declared) {
	s.Declared = func(*recognise.Recogniser, group.Key) []recognise.Declared { return declared }
}

func (s *store) resolve(subject *v1.Pod) *group.Database {
	s.t.Helper()
	s.flush()
	id, ok := s.Identify(subject)
	if !ok {
		s.t.Fatalf("pod %s is no member", subject.Name)
	}
	return s.Resolve(id.Key, subject, s.fleet)
}

// describe lists the members. The subject has a star, an unnamed member is "?", "@" gives the node of a member's data,
// and "!" marks a lost one.
func describe(db *group.Database) string {
	var parts []string
	for _, m := range db.Members {
		text := m.Name
		if group.Unnamed(m.Name) {
			text = "?"
		}
		if m == db.Subject {
			text += "*"
		}
		if m.Pin.Node != "" {
			text += "@" + m.Pin.Node
		}
		if m.Lost {
			text += "!"
		}
		parts = append(parts, text)
	}
	return strings.Join(parts, " ")
}

// scene builds objects, and returns the pod that is being placed.
type scene struct {
	name, want string
	build      func(*store) *v1.Pod
}

func play(t *testing.T, scenes []scene) {
	t.Helper()
	for _, c := range scenes {
		t.Run(c.name, func(t *testing.T) {
			s := newStore(t)
			db := s.resolve(c.build(s))
			if got := describe(db); got != c.want || db.Err != nil {
				t.Errorf("got %q and error %v, want %q", got, db.Err, c.want)
			}
		})
	}
}

func cnpg(instance string) string { return "cnpg.io/cluster=db cnpg.io/instanceName=" + instance }

func kafkaPool(pool string) string {
	return "strimzi.io/cluster=db strimzi.io/component-type=kafka strimzi.io/pool-name=" + pool
}

func broker(pool string) string { return kafkaPool(pool) + " strimzi.io/broker-role=true" }

func mongo(component string) string {
	return "app.kubernetes.io/name=percona-server-mongodb app.kubernetes.io/instance=db app.kubernetes.io/replset=rs0 " +
		"app.kubernetes.io/component=" + component
}
