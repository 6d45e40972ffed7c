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
)
