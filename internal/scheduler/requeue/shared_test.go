package requeue

import (
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"

	"berth.dev/berth/internal/model/refusal"
)

// pair is a leader that has given an answer, and a pod that follows it.
type pair struct {
	*Waker
	leader, follower *v1.Pod
	question         Question
	woken            chan types.UID
}

func anyAnswer(refusal.Refusal) bool { return true }

func newPair(t *testing.T) *pair {
	t.Helper()
	t.Parallel()
	p := &pair{leader: &v1.Pod{}, follower: &v1.Pod{}, question: Question{Terms: "start"}, woken: make(chan types.UID, 10)}
	p.leader.UID = "leader"
	p.follower.UID = "follower"
	p.Waker = New(t.Context(), func(pod *v1.Pod) { p.woken <- pod.UID })
	p.Lead(p.leader, p.question, refusal.CannotStart{Fit: 1})
	p.Subscribe(p.follower, Database{})
	if p.Answer(p.follower, p.question, anyAnswer) == nil {
		t.Fatal("the leader's answer does not stand")
	}
	p.Follow(p.follower)
	return p
}

func (p *pair) wantWoken(t *testing.T, want types.UID) {
	t.Helper()
	select {
	case got := <-p.woken:
		if got != want {
			t.Fatalf("%s is woken, want %s", got, want)
		}
	case <-time.After(wait.ForeverTestTimeout):
		t.Fatalf("%s is not woken", want)
	}
}

// Wake-ups are delivered in order, so one for the follower would come before the leader's next.
func TestAFollowerSleepsUntilTheAnswerChanges(t *testing.T) {
	p := newPair(t)
	for range 3 {
		p.Wake(Database{})
		p.wantWoken(t, p.leader.UID)
		p.Lead(p.leader, p.question, refusal.CannotStart{Fit: 1})
	}
	p.Lead(p.leader, p.question, refusal.CannotStart{Fit: 2})
	p.wantWoken(t, p.follower.UID)
}

func TestAFollowerIsWokenIfItsLeaderDoesNotAnswerAgain(t *testing.T) {
	p := newPair(t)
	p.Forget(p.leader.UID)
	if why := p.Answer(&v1.Pod{}, p.question, anyAnswer); why != nil {
		t.Errorf("%+v still stands", why)
	}
	p.wantWoken(t, p.follower.UID)
}

func TestAFollowerIsRetriedOnlyForItsOwnObjects(t *testing.T) {
	p := newPair(t)
	events := p.SparingFollowers([]fwk.ClusterEventWithHint{On(fwk.AssignedPod, fwk.Delete, nil), On(fwk.TargetPod, fwk.Update, nil)})
	for pod, want := range map[*v1.Pod]fwk.QueueingHint{p.leader: fwk.Queue, p.follower: fwk.QueueSkip} {
		if got, _ := events[0].QueueingHintFn(klog.Logger{}, pod, nil, nil); got != want {
			t.Errorf("a pod's deletion gives the %s %v, want %v", pod.UID, got, want)
		}
	}
	if events[1].QueueingHintFn != nil {
		t.Error("a follower is not retried for its own edit")
	}
}
