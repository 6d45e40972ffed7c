package app

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"berth.dev/berth/internal/cli/explain"
	"berth.dev/berth/internal/model/topology"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// mostDomains bounds the domains in text that is not wide.
const mostDomains = 6

// sheet is text with a label in the margin, as kubectl describe writes it.
type sheet struct {
	text   bytes.Buffer
	indent string
	// wide leaves nothing out.
	wide bool
}

func (s *sheet) printf(format string, args ...any) { fmt.Fprintf(&s.text, format, args...) }

// field writes the lines that are not empty, the first of them under a label.
func (s *sheet) field(label string, lines ...string) {
	label += ":"
	for _, line := range lines {
		if line != "" {
			s.printf("%s%-10s%s\n", s.indent, label, printLine(line))
			label = ""
		}
	}
}

func (o *explainOptions) printExplanation(e *explain.Explanation) error {
	s := sheet{wide: o.output == "wide"}
	state := o.paint(yellow, "Pending")
	if e.Node != "" {
		state = o.paint(green, "on node "+printLine(e.Node))
	}
	s.printf("%-10s%s, %s\n", "Pod:", printLine(e.Namespace+"/"+e.Name), state)
	s.membership(e.Membership)
	s.field("Held by", e.Held)
	s.diagnosis(e.Diagnosis)
	s.field("To move", e.Move)
	s.field("Reported", e.Reported)
	s.field("Warning", e.Warning)
	s.field("Note", e.Notes...)
	_, err := s.text.WriteTo(o.Out)
	return err
}

func (s *sheet) membership(m *explain.Membership) {
	if m == nil {
		s.field("Group", "none: it has no label "+berth.LabelGroup+", no StatefulSet, and is no member of a known operator's database")
		return
	}
	var groups, caps []string
	for _, g := range m.Groups {
		size := quantity(g.Size, "member")
		if !m.Declared {
			size += " known so far"
		}
		groups = append(groups, fmt.Sprintf("%s, from %s: %s, %s", g.Name, m.InferredFrom, size, describeQuorum(g)))
		if text := describeCaps(g.Caps); text != "" && len(m.Groups) > 1 {
			caps = append(caps, g.Name+": "+text)
		} else {
			caps = append(caps, text)
		}
	}
	if m.Bootstrapping {
		groups = append(groups, "member "+m.Member+" is bootstrapping: it holds a place, and does not count as a copy")
	}
	s.field("Group", groups...)
	s.field("Policy", describePolicy(m.Policy))
	s.field("Caps", caps...)
}

func describeQuorum(g explain.Group) string {
	if g.Quorum == berth.QuorumSharded {
		return "quorum " + string(g.Quorum)
	}
	return fmt.Sprintf("quorum %s (needs %d)", g.Quorum, g.Needed)
}

func describePolicy(p explain.Policy) string {
	parts := []string{"the default, since no PlacementPolicy selects it"}
	if p.Name != "" {
		parts[0] = "PlacementPolicy " + p.Name
	} else if p.Unread {
		parts[0] = "the default is assumed, since the PlacementPolicies could not be read"
	}
	if p.Survive != "" {
		parts = append(parts, "survive: "+p.Survive)
	}
	if p.Start != "" {
		parts = append(parts, "start: "+string(p.Start))
	}
	if p.Preferred {
		parts = append(parts, "enforcement: Preferred, so the caps are only preferences")
	}
	return strings.Join(parts, "; ")
}

func describeCaps(caps []explain.Cap) string {
	if caps == nil {
		return ""
	}
	var parts []string
	for _, c := range caps {
		parts = append(parts, fmt.Sprintf("%d per %s", c.Most, topology.LevelName(c.Level)))
	}
	return cmp.Or(strings.Join(parts, ", "), "none that its nodes could meet")
}

func (s *sheet) diagnosis(d explain.Diagnosis) {
	s.field("Why", d.Why)
	s.field("Domains", s.describeDomains(d.Domains)...)
	fixes := slices.Clone(d.Fix)
	for i := 1; i < len(fixes); i++ {
		fixes[i] = "or " + fixes[i]
	}
	s.field("Fix", fixes...)
}

func (s *sheet) describeDomains(domains []explain.Domain) (lines []string) {
	var rest []explain.Domain
	if len(domains) > mostDomains+1 && !s.wide {
		domains, rest = domains[:mostDomains], domains[mostDomains:]
	}
	width := 0
	for _, d := range domains {
		width = max(width, len(d.Name))
	}
	for _, d := range domains {
		name, findings := d.Name, d.Obstacles
		if d.Room == 1 && d.Nodes == 1 {
			findings = []string{"has room for it"}
		} else if d.Room > 0 {
			findings = []string{fmt.Sprintf("has room for it on %d of %d nodes", d.Room, d.Nodes)}
		}
		for _, finding := range findings {
			lines, name = append(lines, fmt.Sprintf("%-*s  %s", width, name, finding)), ""
		}
	}
	if len(rest) > 0 {
		lines = append(lines, fmt.Sprintf("and %d more; -o wide has them all", len(rest)))
	}
	return lines
}
