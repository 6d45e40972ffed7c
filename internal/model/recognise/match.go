package recognise

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
	"k8s.io/apimachinery/pkg/util/validation"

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

// Role says what a pod is to the known operators.
type Role int

const (
	// Stranger is a pod of no known operator.
	Stranger Role = iota
	// LookAlike is an operator's pod that holds no copy of the data, such as a pooler.
	LookAlike
	// Member is an operator's database pod.
	Member
)

// Pod recognises a pod by its name and labels. The match is zero unless the pod is a Member. The first recogniser that
// takes it for a member decides, even if an earlier one takes it for a look-alike.
func (s Set) Pod(name string, podLabels map[string]string) (Match, Role) {
	role := Stranger
	for _, r := range s {
		if !r.pods.Matches(labels.Set(podLabels)) {
			continue
		}
		match := r.match(podLabels)
		if len(r.MemberLabels) == 0 {
			match.Member = cmp.Or(captured(r.podName, name), name)
		}
		if match.namesMember() && match.Groups != 0 {
			return match, Member
		}
		role = LookAlike
	}
	return Match{}, role
}

// Claim recognises a claim that an operator made for a member.
func (s Set) Claim(claim *metav1.ObjectMeta) (Match, bool) {
	for _, r := range s {
		if !r.claims.Matches(labels.Set(claim.Labels)) {
			continue
		}
		match := r.match(claim.Labels)
		if match.Member == "" {
			match.Member = cmp.Or(claim.Labels[r.Claims.MemberLabel], captured(r.claimName, claim.Name))
		}
		if match.namesMember() {
			return match, true
		}
	}
	return Match{}, false
}

// match returns as much as labels alone tell.
func (r *Recogniser) match(objectLabels map[string]string) Match {
	return Match{
		Recogniser: r,
		Database:   r.database(objectLabels),
		Member:     r.labelledMember(objectLabels),
		Groups:     r.groupsOf(objectLabels),
	}
}

func (m Match) namesMember() bool { return m.Database != "" && m.Member != "" }

// Pool returns the pool that labels belong to. A pool is the members of a database that are in the same groups, such as
// one Kafka node pool. Without a pool label, a database is one pool. r may be nil.
func (r *Recogniser) Pool(objectLabels map[string]string) string {
	if r == nil || r.Claims == nil {
		return ""
	}
	return objectLabels[r.Claims.PoolLabel]
}

// PoolLabels reverses Pool. r may be nil.
func (r *Recogniser) PoolLabels(pool string) map[string]string {
	if pool == "" || r == nil || r.Claims == nil {
		return nil
	}
	return map[string]string{r.Claims.PoolLabel: pool}
}

// Selectors returns, for each of a group's selectors, one for the members that it matches in the database of a pod.
func (r *Recogniser) Selectors(group int, podLabels map[string]string) []labels.Selector {
	common := r.sameDatabase(podLabels)
	// A selector cannot ask for any one of several labels, so only a single member label is required.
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

// sameDatabase returns what the group labels of a pod must be for it to be in the database of another.
func (r *Recogniser) sameDatabase(podLabels map[string]string) labels.Requirements {
	database := labels.Set{}
	for _, key := range r.GroupLabels {
		database[key] = podLabels[key]
	}
	if len(r.NameSuffixes) == 0 {
		exact, _ := database.AsSelectorPreValidated().Requirements()
		return exact
	}

	key := r.GroupLabels[0]
	name := r.withoutSuffix(database[key])
	spellings := []string{name}
	for _, suffix := range r.NameSuffixes {
		if len(validation.IsValidLabelValue(name+suffix)) == 0 {
			spellings = append(spellings, name+suffix)
		}
	}
	delete(database, key)
	exact, _ := database.AsSelectorPreValidated().Requirements()
	anySpelling, _ := labels.NewRequirement(key, selection.In, spellings) // It returns the requirement even if that is invalid.
	return append(exact, *anySpelling)
}

// withoutSuffix cuts the first of NameSuffixes that a name ends in.
func (r *Recogniser) withoutSuffix(name string) string {
	for _, suffix := range r.NameSuffixes {
		if rest, found := strings.CutSuffix(name, suffix); found && rest != "" {
			return rest
		}
	}
	return name
}

// database returns the name of the database that labels belong to, or "" if one of the group labels is missing.
func (r *Recogniser) database(objectLabels map[string]string) string {
	values := make([]string, len(r.GroupLabels))
	for i, key := range r.GroupLabels {
		values[i] = objectLabels[key]
		if values[i] == "" {
			return ""
		}
	}
	values[0] = r.withoutSuffix(values[0])
	return strings.Join(values, "/")
}

// labelledMember returns the value of the first member label that is present, or "".
func (r *Recogniser) labelledMember(objectLabels map[string]string) string {
	for _, key := range r.MemberLabels {
		if member := objectLabels[key]; member != "" {
			return member
		}
	}
	return ""
}

// captured returns the member that a pattern, which may be nil, finds in the name of a pod or a claim, or "".
func captured(pattern *regexp.Regexp, name string) string {
	if pattern == nil {
		return ""
	}
	found := pattern.FindStringSubmatch(name)
	if found == nil {
		return ""
	}
	return found[1]
}

// groupsOf returns the groups whose selectors match the labels.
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
