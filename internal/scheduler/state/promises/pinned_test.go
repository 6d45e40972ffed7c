package promises

import (
	"context"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilwait "k8s.io/apimachinery/pkg/util/wait"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"

	"berth.dev/berth/internal/fixture"
	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/scheduler/state/ledger"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
	berthconfig "berth.dev/berth/pkg/apis/config/v1"
)

func allocated(amount string) edit {
	return func(pod *v1.Pod) {
		resources := v1.ResourceList{v1.ResourceCPU: resource.MustParse(amount)}
		pod.Status.ContainerStatuses = []v1.ContainerStatus{{Name: "main", AllocatedResources: resources}}
	}
}

func (m *resident) editTemplate(amount string) {
	cpu(amount)(&v1.Pod{Spec: m.set.Spec.Template.Spec})
	m.changed()
}

// The member had 2 CPUs, its template says 1, and its node has 4.
func TestHowMuchAPinnedMembersSeatKeeps(t *testing.T) {
	t.Parallel()
	tainted := func(key string) func(*v1.Node) {
		return func(node *v1.Node) { node.Spec.Taints = []v1.Taint{{Key: key, Effect: v1.TaintEffectNoSchedule}} }
	}
	for situation, c := range map[string]struct {
		then func(*resident)
		want int64
	}{
		"it is absent":                 {want: 2000, then: func(m *resident) { m.leave() }},
		"its template is edited":       {want: 2000, then: func(m *resident) { m.leave().editTemplate("500") }},
		"it returns smaller":           {want: 1000, then: func(m *resident) { m.leave().comeBack() }},
		"it returns larger":            {want: 2000, then: func(m *resident) { m.leave().comeBack(cpu("4")) }},
		"it returns too large":         {want: 0, then: func(m *resident) { m.leave().comeBack(cpu("500")) }},
		"that pod is deleted again":    {want: 2000, then: func(m *resident) { m.leave().comeBack(cpu("500")).leave() }},
		"it wants a device of nowhere": {want: 0, then: func(m *resident) { m.leave().comeBack(asking(gpu, "1")) }},
		"it selects other nodes": {want: 0, then: func(m *resident) {
			m.leave().comeBack(func(pod *v1.Pod) { pod.Spec.NodeSelector = map[string]string{"pool": "other"} })
		}},
		"it does not tolerate its node": {want: 0, then: func(m *resident) { m.leave().comeBack().editNode0(tainted("dedicated")) }},
		"its node is starting": {want: 1000, then: func(m *resident) {
			m.leave().comeBack().editNode0(tainted("node.cilium.io/agent-not-ready"))
		}},
		"its template gains a group, long before its pod is rolled": {want: 1000, then: func(m *resident) {
			old := m.key
			m.set = m.set.DeepCopy()
			m.set.Spec.Template.Labels[berth.LabelGroup] = "orders"
			m.must(m.objects.StatefulSets.Update(m.set))
			relabelled, _ := fixture.Member(m.set, 0)
			m.key = m.objects.KeyOf(relabelled)
			m.Mark(old)
			m.changed()
			m.pass(2 * seatTimeout)
			m.Mark(old)
			m.leave()
		}},
		"a restart, with the note of another claim": {want: 1000, then: func(m *resident) {
			m.note()
			m.objects.Claim(fixture.Namespace, "data0-a-0").UID = "a copy"
			m.restart(m.leave())
		}},
		"its node is cordoned": {want: 1000, then: func(m *resident) {
			m.leave().comeBack().editNode0(tainted(v1.TaintNodeUnschedulable))
		}},
		"its device's plugin restarts": {want: 1000, then: func(m *resident) {
			bound := m.pod().DeepCopy()
			m.store(bound, []edit{asking(gpu, "1")})
			m.leave().comeBack(asking(gpu, "1"))
		}},
		"a resize was refused": {want: 2000, then: func(m *resident) {
			m.store(m.pod().DeepCopy(), []edit{cpu("4"), allocated("2")})
			m.leave()
		}},
		"a resize has just ended": {want: 3000, then: func(m *resident) {
			allocated("3")(m.pod())
			m.leave()
		}},
		"a restart, with a note":    {want: 2000, then: func(m *resident) { m.restart(m.note().leave()) }},
		"a restart, without a note": {want: 1000, then: func(m *resident) { m.restart(m.leave()) }},
		"a restart, with a note and a pod that has grown": {want: 2000, then: func(m *resident) {
			m.restart(m.note().leave().comeBack(cpu("4")))
		}},
		"a restart, with no note and an absurd template": {want: 0, then: func(m *resident) {
			m.leave().editTemplate("500")
			m.restart(m)
		}},
	} {
		t.Run(situation, func(t *testing.T) {
			t.Parallel()
			r := newRig(t)
			c.then(r.settle("a", cpu("2")))
			r.wantKept(c.want)
		})
	}
}

func TestAMemberOfWhichOnlyANoteSpeaksKeepsItsSeat(t *testing.T) {
	t.Parallel()
	for ending, end := range map[string]func(*resident, *v1.PersistentVolumeClaim){
		"until it expires":           func(m *resident, _ *v1.PersistentVolumeClaim) { m.pass(seatTimeout) },
		"until its claim is deleted": func(m *resident, claim *v1.PersistentVolumeClaim) { m.must(m.objects.Claims.Delete(claim)) },
	} {
		t.Run(ending, func(t *testing.T) {
			t.Parallel()
			m := newRig(t).settle("a", func(pod *v1.Pod) {
				pod.OwnerReferences = nil
				pod.Labels = map[string]string{berth.LabelGroup: "orders"}
			})
			m.must(m.objects.StatefulSets.Delete(m.set))
			m.changed()
			m.key = m.objects.KeyOf(m.pod())
			m.changed()
			claim := m.objects.Claim(fixture.Namespace, "data0-a-0").DeepCopy()
			note, _ := m.objects.NoteFor(m.key, m.View(m.key).Members[0], claim)
			metav1.SetMetaDataAnnotation(&claim.ObjectMeta, group.NoteKey, note.String())
			m.must(m.objects.Claims.Update(claim))

			m.leave().wantKept(1000)
			end(m, claim)
			m.changed()
			m.wantKept(0)
			if m.records[m.key] != nil {
				t.Error("the database's record is kept")
			}
		})
	}
}

func TestAPendingMembersSeatLastsOnlyWhileItWaitsForRoom(t *testing.T) {
	t.Parallel()
	refuse := func(m *resident, code fwk.Code, plugin string) {
		m.AwaitsRoom(m.subject(), framework.NewNodeToStatus(nil, fwk.NewStatus(code).WithPlugin(plugin)))
	}
	r := newRig(t)
	m := r.settle("a").leave().comeBack()
	refuse(m, fwk.Unschedulable, names.NodeResourcesFit)
	r.pass(2 * seatTimeout)
	r.wantKept(1000)

	refuse(m, fwk.UnschedulableAndUnresolvable, names.InterPodAffinity)
	r.pass(seatTimeout)
	r.wantKept(0)
	m.pod().ResourceVersion = "edited"
	m.changed()
	r.wantKept(0)

	refuse(m, fwk.Unschedulable, names.NodeResourcesFit)
	r.wantKept(1000)
	refuse(m, fwk.Unschedulable, berthconfig.BerthSeats)
	r.pass(seatTimeout)
	r.wantKept(0)
}

func TestASeatThatNoNodeHasAdmittedExpiresEvenIfItWaitsForRoom(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	m := r.settle("a").leave().comeBack(cpu("4"))
	r.restart(m)
	r.fill(0)
	m.AwaitsRoom(m.subject(), framework.NewNodeToStatus(nil, fwk.NewStatus(fwk.Unschedulable)))
	r.wantKept(4000)
	r.pass(seatTimeout)
	r.wantKept(0)
}

// mounting gives a pod a new claim of the local class. It is that of an ephemeral volume if the pod owns it.
func (r *rig) mounting(name, size string, owned bool) edit {
	return func(pod *v1.Pod) {
		_, claims := fixture.Member(fixture.StatefulSet("any", 1, "1", size), 0)
		claim := claims[0]
		claim.Name = name
		claim.Spec.StorageClassName = new(fixture.LocalClass)
		if owned {
			claim.OwnerReferences = []metav1.OwnerReference{{Kind: "Pod", Name: pod.Name, Controller: new(true)}}
		}
		r.must(r.objects.Claims.Update(claim))
		source := v1.VolumeSource{PersistentVolumeClaim: &v1.PersistentVolumeClaimVolumeSource{ClaimName: name}}
		pod.Spec.Volumes = append(pod.Spec.Volumes, v1.Volume{VolumeSource: source})
	}
}

// diskFits asks the ledger about a resident as its cycle would.
func (m *resident) diskFits() bool {
	view := m.Refresh(m.key, m.pod())
	request := &ledger.Request{Claims: view.Subject.Claims, Pinned: true, AddsDisk: view.AddsDisk}
	_, shortfall := m.ledger.Fit(request, m.objects.Node(fixture.NodeName(0)))
	return shortfall == nil
}

// The pool has 10Gi.
func TestAnAddedVolumeTakesNobodysDisk(t *testing.T) {
	t.Parallel()
	t.Run("a neighbour's ephemeral volume", func(t *testing.T) {
		r := newRig(t)
		neighbour := r.settle("b", r.mounting("b-0-scratch", "6Gi", true)).leave()
		grown := r.settle("a").leave().comeBack(r.mounting("wal", "6Gi", false))
		if grown.diskFits() {
			t.Error("the added volume fits while the neighbour is absent")
		}
		neighbour.comeBack(r.mounting("b-0-scratch", "6Gi", true))
		if grown.diskFits() || !neighbour.diskFits() {
			t.Errorf("the added volume fits: %t, and the neighbour's: %t", grown.diskFits(), neighbour.diskFits())
		}
	})
	t.Run("a planned seat", func(t *testing.T) {
		r := newRig(t)
		r.arrive(0)
		r.plan()
		if r.settle("a").leave().comeBack(r.mounting("wal", "6Gi", false)).diskFits() {
			t.Error("the added volume fits")
		}
		r.reserve(0)
	})
	t.Run("but of two that add one, the first gets it", func(t *testing.T) {
		r := newRig(t)
		first := r.settle("a").leave().comeBack(r.mounting("wal-a", "6Gi", false))
		second := r.settle("b").leave().comeBack(r.mounting("wal-b", "6Gi", false))
		if !first.diskFits() || second.diskFits() {
			t.Errorf("the first fits: %t, and the second: %t", first.diskFits(), second.diskFits())
		}
	})
}

// limit gives the namespace a quota, with the status that its controller would write.
func (r *rig) limit(spec v1.ResourceQuotaSpec, used v1.ResourceList) {
	q := &v1.ResourceQuota{
		ObjectMeta: metav1.ObjectMeta{Namespace: fixture.Namespace, Name: "quota"},
		Spec:       spec,
		Status:     v1.ResourceQuotaStatus{Hard: spec.Hard, Used: used},
	}
	r.must(r.client.Tracker().Add(q))
	go r.quotas.Run(r.t.Context(), func(string) {})
	r.must(utilwait.PollUntilContextTimeout(r.t.Context(), time.Millisecond, time.Minute, true, func(context.Context) (bool, error) {
		return len(r.quotas.In(fixture.Namespace)) > 0, nil
	}))
	r.QuotaChanged(fixture.Namespace)
	r.Tick()
}

func amountOf(name v1.ResourceName, amount string) v1.ResourceList {
	return v1.ResourceList{name: resource.MustParse(amount)}
}

// One member of 1 CPU runs, and two are absent.
func TestAbsentSeatsAreBoundedByTheQuota(t *testing.T) {
	t.Parallel()
	const requests = v1.ResourceRequestsCPU
	for situation, c := range map[string]struct {
		name        v1.ResourceName
		hard, used  string
		scopes      []v1.ResourceQuotaScope
		placeholder bool
		want        int64
	}{
		"room for both":                     {name: requests, hard: "3", used: "1", want: 2000},
		"room for one":                      {name: requests, hard: "2", used: "1", want: 1000},
		"room for neither":                  {name: requests, hard: "1", used: "1"},
		"a quota on limits":                 {name: v1.ResourceLimitsCPU, hard: "1", used: "0", want: 1000},
		"a quota on pods":                   {name: v1.ResourcePods, hard: "2", used: "1", want: 1000},
		"a status that still has the pods":  {name: requests, hard: "3", used: "3", want: 2000},
		"a status that has the placeholder": {name: requests, hard: "3", used: "2", placeholder: true, want: 2000},
		"a quota on what they do not ask":   {name: v1.ResourceRequestsMemory, hard: "0", used: "1Gi", want: 2000},
		"a quota for other pods": {
			name: requests, hard: "0", used: "0", scopes: []v1.ResourceQuotaScope{v1.ResourceQuotaScopeTerminating}, want: 2000,
		},
	} {
		t.Run(situation, func(t *testing.T) {
			t.Parallel()
			r := newRig(t)
			r.settle("a")
			r.settle("b").leave()
			r.settle("c").leave()
			if c.placeholder {
				pod := fixture.Pod("placeholder", "1")
				pod.Spec.SchedulerName = v1.DefaultSchedulerName
				pod.Spec.SchedulingGates = []v1.PodSchedulingGate{{Name: "gate"}}
				r.must(r.objects.Pods.Add(pod))
			}
			r.limit(v1.ResourceQuotaSpec{Hard: amountOf(c.name, c.hard), Scopes: c.scopes}, amountOf(c.name, c.used))
			r.wantKept(c.want)
		})
	}
}

func TestPlannedSeatsAndTheirDiskAreBoundedByTheQuota(t *testing.T) {
	t.Parallel()
	for name, amounts := range map[v1.ResourceName][2]string{
		v1.ResourceRequestsCPU:            {"6", "3"},
		v1.ResourceRequestsStorage:        {"12Gi", "6Gi"},
		v1.ResourcePersistentVolumeClaims: {"2", "1"},
		fixture.LocalClass + ".storageclass.storage.k8s.io/requests.storage":       {"12Gi", "6Gi"},
		fixture.LocalClass + ".storageclass.storage.k8s.io/persistentvolumeclaims": {"2", "1"},
	} {
		t.Run(string(name), func(t *testing.T) {
			t.Parallel()
			r := newRig(t)
			r.arrive(0)
			r.plan()
			r.limit(v1.ResourceQuotaSpec{Hard: amountOf(name, amounts[0])}, amountOf(name, amounts[1]))
			if second, third := len(r.seatsOn(1, 0)), len(r.seatsOn(2, 0)); second != 1 || third != 0 {
				t.Errorf("%d and %d seats hold for the members without a pod, want 1 and 0", second, third)
			}
			r.wantInFlight(2)

			r.arrive(2)
			r.Tick()
			if len(r.seatsOn(2, 0)) != 1 {
				t.Error("the seat of a pod that has been admitted does not hold")
			}
		})
	}
}
