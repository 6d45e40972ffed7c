package policystatus

import (
	"context"
	"sync"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/klog/v2"

	"berth.dev/berth/internal/model/disruption"
)

// unbudgetedLog says once why a group under the default policy has no budget. That policy has no status to say it in.
type unbudgetedLog struct {
	mu sync.Mutex
	// said has the messages of each namespace's last pass, if it had any.
	said map[string]sets.Set[string]
}

func newUnbudgetedLog() *unbudgetedLog {
	return &unbudgetedLog{said: map[string]sets.Set[string]{}}
}

// say logs the reasons that the namespace's last pass did not have.
func (l *unbudgetedLog) say(ctx context.Context, namespace string, decisions []disruption.Decision) {
	messages := sets.New[string]()
	for _, d := range decisions {
		if d.Group.Policy == "" && d.Reason != "" {
			messages.Insert(d.Message)
		}
	}
	said := l.replace(namespace, messages)
	for message := range messages.Difference(said) {
		klog.FromContext(ctx).Info("The default policy asks for a disruption budget", "namespace", namespace, "outcome", message)
	}
}

func (l *unbudgetedLog) replace(namespace string, messages sets.Set[string]) (previous sets.Set[string]) {
	l.mu.Lock()
	defer l.mu.Unlock()
	previous = l.said[namespace]
	if messages.Len() == 0 {
		delete(l.said, namespace)
	} else {
		l.said[namespace] = messages
	}
	return previous
}
