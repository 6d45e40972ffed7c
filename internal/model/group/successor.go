package group

import (
	"cmp"
	"slices"

	v1 "k8s.io/api/core/v1"
)

// These methods turn a database into the one that a move will leave, so that its successor can be planned before it exists.
// They change the database, which must be the caller's own.

// Vacancy returns a member that stands for one of which nothing is left: one that the declared size promises, or else a new one
// of the given name that is like the last. It returns nil for a database without members.
func (d *Database) Vacancy(name string) *Member {
	if i := slices.IndexFunc(d.Members, func(m *Member) bool { return Unnamed(m.Name) }); i >= 0 {
		return d.Members[i]
	}
	if len(d.Members) == 0 {
		return nil
	}
	last := d.Members[len(d.Members)-1]
	m := &Member{Name: name, Groups: last.Groups, Copy: last.Copy, labels: last.labels, pool: last.pool, ordinal: noOrdinal}
	d.Members = append(d.Members, m)
	return m
}

// Unseat makes a member the subject, as it is once its pod has left its node.
func (d *Database) Unseat(m *Member) {
	d.Subject = m
	m.Node = ""
}

// Empty has a member give up its claims. It gets those that would be made in their place: of its StatefulSet's templates, which
// may be smaller than a claim that has grown, and else like the ones that it has.
func (d *Database) Empty(m *Member) {
	var claims []*v1.PersistentVolumeClaim
	if m.set != nil {
		claims = d.expectTemplates(nil, m)
	}
	for _, claim := range m.Claims {
		spec := claim.Spec
		spec.DataSource = nil
		spec.DataSourceRef = nil
		if class, isAnnotated := claim.Annotations[v1.BetaStorageClassAnnotation]; isAnnotated {
			spec.StorageClassName = cmp.Or(spec.StorageClassName, &class)
		}
		claims = d.expect(claims, claim.Name, spec)
	}
	m.Claims = claims
	m.Pin = Pin{}
	m.Lost = false
	m.used = false
}
