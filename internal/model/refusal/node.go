package refusal

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"berth.dev/berth/internal/text"
)

// Rule is what a stock filter has enforced.
type Rule int

// The rules for which Berth has advice of its own.
const (
	RuleOther Rule = iota
	RuleCordon
	RuleNotReady
	RuleResources
	RuleTaint
	RulePodAffinity
	RuleSpread
	RuleHostPort
)

// Filter is one node that a filter plugin has refused.
type Filter struct {
	Rule Rule
	// Plugin is the filter's name, and Message its summary.
	Plugin  string
	Message string
}

// Reason implements Refusal.
func (Filter) Reason() Reason { return ReasonFilter }

// Words implements Refusal.
func (r Filter) Words() Words {
	// The summary is written to follow a count of nodes, and this is about one.
	summary := strings.ReplaceAll(r.Message, "node(s) ", "")
	switch r.Rule {
	case RuleCordon:
		return factAndFix("cordoned", "lift the cordon")
	case RuleNotReady:
		return factAndFix("not ready", "get the kubelet ready")
	case RuleTaint:
		return factAndFix(summary, "remove the taint, or tolerate it")
	case RulePodAffinity:
		return factAndFix(summary, "satisfy the required pod affinity or anti-affinity, or make that a preference")
	case RuleSpread:
		return factAndFix(summary, "satisfy the pod's topologySpreadConstraints, or set them to ScheduleAnyway")
	case RuleHostPort:
		return factAndFix(summary, "free the host port")
	default:
		return factAndFix(summary, "lift what "+r.Plugin+" refuses ("+summary+")")
	}
}

// Resource is one node that lacks CPU, memory or the like. Amounts are in thousandths for CPU, and otherwise whole.
type Resource struct {
	Name      v1.ResourceName
	Requested int64
	Used      int64
	Capacity  int64
	// Promised is the part of Used that is kept for Holders, and that no pod on the node has yet.
	Promised resource.Quantity
	Holders  []string
}

// Reason implements Refusal.
func (Resource) Reason() Reason { return ReasonResource }

// Words implements Refusal.
func (r Resource) Words() Words {
	needed := fmt.Sprintf("%s %s needed", r.format(r.Requested), r.Name)
	missing := fmt.Sprintf("%s %s", r.format(r.Missing()), r.Name)
	switch {
	case r.Name == v1.ResourcePods:
		return factAndFix(fmt.Sprintf("at its limit of %d pods", r.Capacity), "remove "+text.Count(int(r.Missing()), "pod"))
	case r.Requested > r.Capacity:
		return factAndFix(needed+", "+r.format(r.Capacity)+" in all", "add "+missing)
	}
	free := r.format(max(r.Capacity-r.Used, 0)) + " free"
	if !r.Promised.IsZero() {
		free += " (after " + r.Promised.String() + " promised to " + text.List(r.Holders, "and") + ")"
	}
	return factAndFix(needed+", "+free, "free "+missing)
}

// SeatHolders stands for the members that have seats, in [Resource.Holders].
const SeatHolders = "planned or restarting members"

// Missing returns how much more the node would need.
func (r Resource) Missing() int64 { return r.Requested + r.Used - r.Capacity }

// format rounds bytes up to whole MiB.
func (r Resource) format(amount int64) string {
	switch {
	case r.Name == v1.ResourceCPU:
		return resource.NewMilliQuantity(amount, resource.DecimalSI).String()
	case amount > mebibyte:
		rounded := (amount + mebibyte - 1) / mebibyte * mebibyte
		return resource.NewQuantity(rounded, resource.BinarySI).String()
	default:
		return strconv.FormatInt(amount, 10)
	}
}

// Seat is a node whose free room is kept for a member that is planned or absent.
type Seat struct {
	Node string
	// Group is the member's group. Leave it empty if that is in another namespace than the refused pod.
	Group   string
	Timeout time.Duration
}

// Reason implements Refusal.
func (Seat) Reason() Reason { return ReasonSeat }

// Words implements Refusal.
func (r Seat) Words() Words {
	owner := foreignDatabase
	if r.Group != "" {
		owner = "group " + r.Group
	}
	return factAndFix(
		fmt.Sprintf("node %s keeps room for a member of %s, until that is placed, is scaled away or has been missing for %s",
			r.Node, owner, r.Timeout),
		"add room, or give this pod a higher priority")
}
