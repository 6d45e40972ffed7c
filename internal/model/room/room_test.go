package room

import (
	"strings"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"sigs.k8s.io/yaml"
)

// The statuses are those that the kubelet's convertToAPIContainerStatuses and convertStatusToAPIStatus write.
func TestAPodHasWhatItsNodeAdmitted(t *testing.T) {
	const (
		infeasible = `conditions: [{type: PodResizePending, status: "True", reason: Infeasible}]`
		deferred   = `conditions: [{type: PodResizePending, status: "True", reason: Deferred}]`
		mainHas2   = `containerStatuses: [{name: main, allocatedResources: {cpu: 2}, resources: {requests: {cpu: 2}}}]`
		initHasRun = `initContainerStatuses: [{name: init, allocatedResources: {cpu: 100m}, resources: {requests: {cpu: 100m}}}]`
		pulling    = `containerStatuses: [{name: main, state: {waiting: {reason: ImagePullBackOff}}}]`
		withInit   = `initContainers: [{name: init, resources: {requests: {cpu: 100m}}}]`
	)
	main := func(requests string) string {
		return `containers: [{name: main, resources: {requests: {` + requests + `}}}]`
	}
	for name, tc := range map[string]struct {
		spec, status []string
		want         string
		reported     bool
	}{
		"one that is only bound": {spec: []string{main("cpu: 6")}, want: "cpu: 6"},
		"its init container has run, and its image cannot be pulled": {
			spec: []string{withInit, main("cpu: 6")}, status: []string{initHasRun, pulling}, want: "cpu: 6",
		},
		"an init container that is the largest": {
			spec: []string{withInit, main("cpu: 50m")}, status: []string{initHasRun, pulling}, want: "cpu: 100m",
		},
		"a sidecar and overhead": {
			spec: []string{
				`initContainers: [{name: init, restartPolicy: Always, resources: {requests: {cpu: 100m}}}]`, main("cpu: 2"), `overhead: {cpu: 250m}`,
			},
			status: []string{initHasRun, mainHas2}, want: "cpu: 2350m", reported: true,
		},
		"pod-level resources, of which the kubelet reports nothing": {
			spec:   []string{`resources: {requests: {cpu: 4}}`, main("cpu: 2"), `overhead: {cpu: 250m}`},
			status: []string{mainHas2}, want: "cpu: 4250m",
		},
		"pod-level resources, which the kubelet reports with the overhead": {
			spec:   []string{`resources: {requests: {cpu: 4}}`, main("cpu: 2"), `overhead: {cpu: 250m}`},
			status: []string{mainHas2, `allocatedResources: {cpu: 4250m}`}, want: "cpu: 4250m", reported: true,
		},
		"a pod-level resize that is deferred": {
			spec:   []string{`resources: {requests: {cpu: 7}}`, main("cpu: 2")},
			status: []string{mainHas2, `allocatedResources: {cpu: 4}`, deferred}, want: "cpu: 4", reported: true,
		},
		"a pod-level resize that the kubelet cannot make": {
			spec: []string{`resources: {requests: {cpu: 500}}`, main("cpu: 2")}, status: []string{mainHas2, infeasible}, want: "cpu: 2",
		},
		"a resize that is granted, and not yet in effect": {
			spec:   []string{main("cpu: 3")},
			status: []string{`containerStatuses: [{name: main, allocatedResources: {cpu: 3}, resources: {requests: {cpu: 2}}}]`},
			want:   "cpu: 3", reported: true,
		},
		"a resize that the kubelet has not seen": {spec: []string{main("cpu: 500")}, status: []string{mainHas2}, want: "cpu: 2", reported: true},
		"a resize that is deferred": {
			spec: []string{main("cpu: 7")}, status: []string{mainHas2, deferred}, want: "cpu: 2", reported: true,
		},
		"a resize that is infeasible": {
			spec: []string{main("cpu: 500")}, status: []string{mainHas2, infeasible}, want: "cpu: 2", reported: true,
		},
		"a resize of a container that had nothing": {
			spec: []string{main("cpu: 500")}, status: []string{`containerStatuses: [{name: main, resources: {}}]`}, reported: true,
		},
		"a resize of a container that has not been created": {
			spec:   []string{withInit, main("cpu: 500, example.com/gpu: 1")},
			status: []string{initHasRun, pulling, infeasible}, want: "cpu: 100m, example.com/gpu: 1",
		},
	} {
		t.Run(name, func(t *testing.T) {
			var pod v1.Pod
			decode(t, "spec: {"+strings.Join(tc.spec, ", ")+"}, status: {"+strings.Join(tc.status, ", ")+"}", &pod)
			want := v1.ResourceList{}
			decode(t, tc.want, &want)
			original := pod.DeepCopy()

			if got := Admitted(&pod); !equality.Semantic.DeepEqual(got, want) {
				t.Errorf("it has %v, want %s", got, tc.want)
			}
			if got := Reported(&pod); got != tc.reported {
				t.Errorf("reported is %t", got)
			}
			if !equality.Semantic.DeepEqual(&pod, original) {
				t.Error("the pod was changed")
			}
		})
	}
}

func decode(t *testing.T, fields string, into any) {
	t.Helper()
	if err := yaml.UnmarshalStrict([]byte("{"+fields+"}"), into); err != nil {
		t.Fatal(err)
	}
}

func TestAnAnnouncementIsReadBackWithTheSameIDs(t *testing.T) {
	promise := Promise{Member: "db-0", Pod: "db-0", Node: "a1"}
	decode(t, "cpu: 0.5, memory: 1024Mi", &promise.Requests)
	on := func(a Announcement) *v1.Pod {
		return &v1.Pod{Status: v1.PodStatus{Conditions: []v1.PodCondition{a.Condition()}}}
	}

	got, found := AnnouncedOn(on(Announcement{Promises: []Promise{promise}, Ended: true, At: time.Unix(1, 0)}))

	if !found || !got.Ended || got.Promises[0].ID("shop/db") != promise.ID("shop/db") {
		t.Errorf("it is read as %+v", got)
	}
	if promise.ID("shop/db") == promise.ID("other/db") {
		t.Error("the promises to two databases have one ID")
	}
	if _, found := AnnouncedOn(on(Announcement{Promises: make([]Promise, MostPromises+1)})); found {
		t.Error("one that is too long counts")
	}
}
