package moveplan

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	v1 "k8s.io/api/core/v1"

	"berth.dev/berth/internal/cli/capacity"
	"berth.dev/berth/internal/cli/output"
	"berth.dev/berth/internal/cli/terminal"
	"berth.dev/berth/internal/model/topology"
	"berth.dev/berth/internal/text"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// Render returns a plan for people. It is empty if the plan is.
func (p *Plan) Render(painter terminal.Painter) string {
	sections := []string{
		section(painter, terminal.Bold, "Cordon", p.Cordon),
		section(painter, terminal.Bold, "Undo", p.undoLines()),
		p.table(painter),
		section(painter, terminal.Yellow, "Will wait", p.waitLines()),
		section(painter, terminal.Bold, "Being moved already", p.existingLines()),
		section(painter, terminal.Red, "Refused", p.refusalLines()),
		section(painter, terminal.Bold, "Left on the nodes", p.Left.lines()),
		section(painter, terminal.Bold, "Notes", slices.Concat(p.legend(), p.Notes)),
	}
	sections = slices.DeleteFunc(sections, func(section string) bool { return section == "" })
	return strings.Join(sections, "\n")
}

// section has a heading and some lines, or is empty if there are none.
func section(painter terminal.Painter, colour terminal.Colour, heading string, lines []string) string {
	if len(lines) == 0 {
		return ""
	}
	var out strings.Builder
	out.WriteString(painter.Paint(colour, heading+":") + "\n")
	for _, line := range lines {
		out.WriteString("  " + terminal.Line(line) + "\n")
	}
	return out.String()
}

func (p *Plan) table(painter terminal.Painter) string {
	if len(p.Moves) == 0 {
		return ""
	}
	table := output.Table{Header: []string{"ORDER", "NAMESPACE", "POD", "FROM", "TO", "METHOD", "COPIES", "OLD VOLUMES", "ROOM"}}
	for i, step := range p.Moves {
		table.Add(strconv.Itoa(i+1), step.Namespace, step.Pod, step.origin(), destination(step.To),
			cmp.Or(string(step.Method), "?"), step.copies(), step.oldVolumes(), step.room())
	}
	return table.Render(painter)
}

func (s *Step) origin() string {
	if s.Lost {
		return cmp.Or(s.From, "<none>") + " (lost)"
	}
	return cmp.Or(s.From, "<none>")
}

// destination gives "zone c", or "region eu, zone c".
func destination(to map[string]string) string {
	if len(to) == 0 {
		return "<any>"
	}
	if host := to[v1.LabelHostname]; host != "" {
		return "node " + host
	}
	var parts []string
	for _, key := range slices.Sorted(maps.Keys(to)) {
		parts = append(parts, topology.LevelName(key)+" "+to[key])
	}
	return strings.Join(parts, ", ")
}

func (s *Step) copies() string {
	if s.Method == berth.MethodEvict {
		return "nothing"
	}
	return "up to " + capacity.Amount(s.Bytes).Bytes()
}

func (s *Step) oldVolumes() string {
	switch {
	case s.Method == berth.MethodEvict:
		return "follow it"
	case s.Lost:
		return "lost"
	case s.KeepOldVolume == nil:
		return "kept"
	}
	// A duration prints as 24h0m0s.
	kept := s.KeepOldVolume.Duration.String()
	if strings.HasSuffix(kept, "m0s") {
		kept = strings.TrimSuffix(kept, "0s")
	}
	if strings.HasSuffix(kept, "h0m") {
		kept = strings.TrimSuffix(kept, "0m")
	}
	return "kept " + kept
}

func (s *Step) room() string {
	switch {
	case s.Room == RoomUnchecked:
		return "not checked"
	case s.Room != RoomFree:
		return "none yet"
	case s.DiskUnknown:
		return "on " + s.Node + ", but its free disk is not known"
	default:
		return "on " + s.Node
	}
}

func (p *Plan) waitLines() []string {
	var lines []string
	for _, step := range p.Moves {
		name := step.Namespace + "/" + step.Pod + ": "
		if step.Waits != nil {
			lines = append(lines, name+step.Waits.Message)
		}
		switch step.Room {
		case RoomToCome:
			lines = append(lines, name+"for a node, for which Berth asks the autoscaler: "+step.Lacks)
		case RoomLacking:
			lines = append(lines, name+"until you make room: "+step.Lacks)
		}
	}
	return lines
}

func (p *Plan) undoLines() []string {
	if p.Undo == nil {
		return nil
	}
	return []string{p.Undo.Title() + ": " + p.Undo.Standing(), p.Undo.Effect}
}

// Title gives "shop/db-2 (db-2-x7k4f)".
func (t *Tracked) Title() string { return t.Namespace + "/" + t.Pod + " (" + t.Name + ")" }

func (p *Plan) existingLines() []string {
	var lines []string
	for _, existing := range p.Existing {
		lines = append(lines, existing.Title()+": "+existing.Standing())
	}
	return lines
}

func (p *Plan) refusalLines() []string {
	var lines []string
	for _, refusal := range p.Refused {
		lines = append(lines, refusal.Namespace+"/"+cmp.Or(refusal.Pod, refusal.Group)+" ("+string(refusal.Reason)+"): "+refusal.Message)
	}
	return lines
}

// lines names every volume, since each is data that goes with the node. l may be nil.
func (l *Left) lines() []string {
	if l == nil {
		return nil
	}
	var lines []string
	if len(l.Pods) > 0 {
		lines = append(lines, text.Count(len(l.Pods), "pod")+" of no database, for kubectl drain: "+text.List(l.Pods, "and"))
	}
	for _, volume := range l.Volumes {
		lines = append(lines, "volume "+volume+", which is no member's, and is lost with its node")
	}
	for _, volume := range l.KeptVolumes {
		lines = append(lines, "volume "+volume+", which a move keeps, and is lost with its node")
	}
	return lines
}

// legend says what the table's moves do, and what they take for granted.
func (p *Plan) legend() []string {
	var lines, assumed []string
	for _, step := range p.Moves {
		if name := step.Namespace + "/" + step.Group; step.AssumesCaughtUp && !slices.Contains(assumed, name) {
			assumed = append(assumed, name)
		}
	}
	if slices.ContainsFunc(p.Moves, func(step *Step) bool { return step.Method != berth.MethodEvict }) {
		lines = append(lines, "A rebuild deletes the member's claims, and its database refills it from the other members.")
	}
	if len(p.Moves) > 1 {
		lines = append(lines, "A database has one move at a time. Those of different databases may run at once.")
	}
	if len(assumed) > 0 {
		lines = append(lines, "It is assumed that a ready member of "+text.List(assumed, "and")+
			" has all the data. If one can be ready while it is still empty, do not go on.")
	}
	return lines
}
