package recognise

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"

	"berth.dev/berth/internal/model/survival"
)

// Match is what a recogniser makes of a pod or a claim.
type Match struct {
	Recogniser *Recogniser
	// Database is the values of the group labels, joined by "/".
	Database string
	Member   string
	// Groups are indexes into Recogniser.Groups. A claim's labels may not tell.
	Groups survival.Groups
}

// Verdict says what a pod is to the known operators.
type Verdict int

const (
	// Stranger is a pod of no known operator.
	Stranger Verdict = iota
	// LookAlike is an operator's pod that holds no copy of the data, such as a pooler.
	LookAlike
	// Member is an operator's database pod.
	Member
)

// Pod recognises a pod by its name and labels.
func (s Set) Pod(name string, podLabels map[string]string) (Match, Verdict) {
	verdict := Stranger
	for _, r := range s {
		if !r.pods.Matches(labels.Set(podLabels)) {
			continue
		}
		verdict = LookAlike
		m := Match{Recogniser: r, Database: r.database(podLabels), Member: name, Groups: r.groupsOf(podLabels)}
		if len(r.MemberLabels) > 0 {
			m.Member = r.labelledMember(podLabels)
		}
		if m.Database != "" && m.Member != "" && m.Groups != 0 {
			return m, Member
		}
	}
	return Match{}, verdict
}

// Claim recognises a claim that an operator made for a member.
func (s Set) Claim(claim *metav1.ObjectMeta) (Match, bool) {
	for _, r := range s {
		if !r.claims.Matches(labels.Set(claim.Labels)) {
			continue
		}
		m := Match{r, r.database(claim.Labels), r.labelledMember(claim.Labels), r.groupsOf(claim.Labels)}
		if m.Member == "" && r.claimName != nil {
			if found := r.claimName.FindStringSubmatch(claim.Name); found != nil {
				m.Member = found[1]
			}
		}
		if m.Database != "" && m.Member != "" {
			return m, true
		}
	}
	return Match{}, false
}

// Named returns the recogniser with the given name, or nil.
func (s Set) Named(name string) *Recogniser {
	if i := slices.IndexFunc(s, func(r *Recogniser) bool { return r.Name == name }); i >= 0 {
		return s[i]
	}
	return nil
}

// Pool returns the pool that labels belong to. Without a pool label, a database is one pool.
func (r *Recogniser) Pool(objectLabels map[string]string) string {
	if r == nil || r.Claims == nil {
		return ""
	}
	return objectLabels[r.Claims.PoolLabel]
}

// Selectors returns, for each of a group's selectors, one for the members that it matches in the database of a pod.
func (r *Recogniser) Selectors(group int, podLabels map[string]string) []labels.Selector {
	database := labels.Set{}
	for _, key := range r.GroupLabels {
		database[key] = podLabels[key]
	}
	common, _ := database.AsSelectorPreValidated().Requirements()
	if len(r.MemberLabels) == 1 {
		named, _ := labels.NewRequirement(r.MemberLabels[0], selection.Exists, nil) // The key has been validated.
		common = append(common, *named)
	}
	base := r.pods.Add(common...)
	if len(r.groups[group]) == 0 {
		return []labels.Selector{base}
	}
	selectors := make([]labels.Selector, len(r.groups[group]))
	for i, selector := range r.groups[group] {
		requirements, _ := selector.Requirements()
		selectors[i] = base.Add(requirements...)
	}
	return selectors
}

func (r *Recogniser) database(objectLabels map[string]string) string {
	values := make([]string, len(r.GroupLabels))
	for i, key := range r.GroupLabels {
		if values[i] = objectLabels[key]; values[i] == "" {
			return ""
		}
	}
	return strings.Join(values, "/")
}

func (r *Recogniser) labelledMember(objectLabels map[string]string) string {
	for _, key := range r.MemberLabels {
		if member := objectLabels[key]; member != "" {
			return member
		}
	}
	return ""
}

func (r *Recogniser) groupsOf(objectLabels map[string]string) survival.Groups {
	var groups survival.Groups
	matches := func(s labels.Selector) bool { return s.Matches(labels.Set(objectLabels)) }
	for i, selectors := range r.groups {
		if len(selectors) == 0 || slices.ContainsFunc(selectors, matches) {
			groups |= 1 << i
		}
	}
	return groups
}
