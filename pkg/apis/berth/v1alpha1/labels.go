package v1alpha1

const (
	// SchedulerName is the spec.schedulerName that hands a pod to Berth.
	SchedulerName = "berth"

	// LabelGroup on a pod or a claim names the group of members that hold copies of the same data.
	LabelGroup = "berth.dev/group"
	// LabelMember on a pod or a claim names the member that it belongs to. The default is the pod's name.
	LabelMember = "berth.dev/member"

	// AnnotationMembers on a pod declares how many members its group will have.
	AnnotationMembers = "berth.dev/members"
	// AnnotationRetiring set to "true" on a pod or a claim frees its member's failure domain for a replacement.
	AnnotationRetiring = "berth.dev/retiring"

	// LabelSchedule set to "enabled" on a namespace has the webhook hand its new members to Berth.
	LabelSchedule = "berth.dev/schedule"

	// LabelEvacuate set to "true" on a node has its members moved away, where their policies allow automatic moves.
	LabelEvacuate = "berth.dev/evacuate"
	// AnnotationMaintenance on a member's pod, claim or StatefulSet keeps every move of its database waiting. Its value says why.
	AnnotationMaintenance = "berth.dev/maintenance"
	// AnnotationUndo set to "true" on a MemberMove calls it off, and gives the member its old volumes again.
	AnnotationUndo = "berth.dev/undo"
	// LabelCause is on the MemberMoves that Berth makes unasked: Lost, AtRisk or Evacuate.
	LabelCause = "berth.dev/cause"
)
