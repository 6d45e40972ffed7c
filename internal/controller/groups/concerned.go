package groups

import (
	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"

	"berth.dev/berth/internal/model/group"
)

// change is what a subscriber hears of an event.
type change struct {
	// namespace is NamespaceAll for a change that concerns them all.
	namespace string
	// concerns is nil if the change may concern every database there. It is a function, since few subscribers need it.
	concerns func() concerned
}

// concerned are the databases that an object belongs to, and the claims, as namespace/name, that it names.
type concerned struct {
	databases []group.Key
	claims    []string
}

// concernedBy joins what the versions of an object concern, since an edit can move it from one database to another.
func concernedBy[T any](of func(*T) concerned, versions ...*T) func() concerned {
	return func() (all concerned) {
		for _, version := range versions {
			if version == nil {
				continue
			}
			c := of(version)
			all.databases = append(all.databases, c.databases...)
			all.claims = append(all.claims, c.claims...)
		}
		return all
	}
}

func (m *Model) ofPod(pod *v1.Pod) concerned {
	c := concerned{claims: group.ClaimKeys(pod)}
	if id, isMember := m.Index.Identify(pod); isMember {
		c.databases = []group.Key{id.Key}
	}
	return c
}

func (m *Model) ofClaim(claim *v1.PersistentVolumeClaim) concerned {
	return concerned{databases: m.Index.DatabasesOf(claim), claims: []string{claim.Namespace + "/" + claim.Name}}
}

func (m *Model) ofVolume(volume *v1.PersistentVolume) concerned {
	claim := m.Index.Claim(volume.Spec.ClaimRef.Namespace, volume.Spec.ClaimRef.Name)
	if claim == nil {
		return concerned{}
	}
	return m.ofClaim(claim)
}

func (m *Model) ofSet(set *appsv1.StatefulSet) concerned {
	return concerned{databases: m.Index.DatabasesOfSet(set)}
}

// ofSetAndClaims costs a step for each replica, so it is not for a change of a set's status.
func (m *Model) ofSetAndClaims(set *appsv1.StatefulSet) concerned {
	c := m.ofSet(set)
	for _, ordinal := range group.OrdinalsOf(set).List() {
		for i := range set.Spec.VolumeClaimTemplates {
			name := group.TemplateClaimName(&set.Spec.VolumeClaimTemplates[i], group.PodName(set, ordinal))
			c.claims = append(c.claims, set.Namespace+"/"+name)
		}
	}
	return c
}
