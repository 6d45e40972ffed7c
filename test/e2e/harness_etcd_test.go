package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"

	"berth.dev/berth/test/lab/image"
)

// etcdTimeout is above the seven seconds after which etcd itself gives a request up.
const etcdTimeout = 10 * time.Second

// etcd is a real etcd of three members. It is reached through the API server, which is in no zone.
type etcd struct {
	name string
	// acknowledged are the keys whose writes succeeded.
	acknowledged []string
	attempts     int
}

func (s *site) startEtcd(name string, with values) *etcd {
	s.t.Helper()
	with["Name"] = name
	with["Image"] = image.Etcd.Reference(*registry)
	s.apply("etcd.yaml", with)
	return &etcd{name: name}
}

func (e *etcd) awaitMembers(s *site) []*corev1.Pod {
	s.t.Helper()
	return s.awaitReady("app="+e.name, 3)
}

// callEtcd makes a call to one member's JSON API. Keys and values go as bytes, which both sides write in base64.
func (s *site) callEtcd(member *corev1.Pod, path string, request map[string]any, response any) error {
	ctx, cancel := context.WithTimeout(s.ctx, etcdTimeout)
	defer cancel()
	body, err := json.Marshal(request)
	if err != nil {
		return err
	}
	answer, err := s.Client.CoreV1().RESTClient().Post().Namespace(s.namespace).Resource("pods").Name(member.Name+":2379").
		SubResource("proxy").Suffix("v3", path).Body(body).MaxRetries(0).DoRaw(ctx)
	if err != nil {
		return fmt.Errorf("%s of %s: %w: %s", path, member.Name, err, answer)
	}
	return json.Unmarshal(answer, response)
}

// write puts a new key through one member.
func (e *etcd) write(s *site, member *corev1.Pod) error {
	e.attempts++
	key := fmt.Sprint("key-", e.attempts)
	err := s.callEtcd(member, "kv/put", map[string]any{"key": []byte(key), "value": []byte(key)}, &struct{}{})
	if err == nil {
		e.acknowledged = append(e.acknowledged, key)
	}
	return err
}

// wantUnreachable checks that a member gives no answer of any kind. On a whole network it answers within milliseconds.
func (s *site) wantUnreachable(member *corev1.Pod) {
	s.t.Helper()
	ctx, cancel := context.WithTimeout(s.ctx, 3*time.Second)
	defer cancel()
	impatient := *s
	impatient.ctx = ctx
	if err := impatient.callEtcd(member, "maintenance/status", map[string]any{}, &struct{}{}); err == nil {
		s.t.Fatalf("%s still answers", member.Name)
	}
}

// awaitWrites waits until each of the members has taken a write.
func (e *etcd) awaitWrites(s *site, members []*corev1.Pod) {
	s.t.Helper()
	for _, member := range members {
		s.await(member.Name+" takes a write", func() error { return e.write(s, member) })
	}
}

// wantNoWrites waits until each of the members knows that it has no leader, and checks that it then refuses a write.
func (e *etcd) wantNoWrites(s *site, members []*corev1.Pod) {
	s.t.Helper()
	for _, member := range members {
		s.await(member.Name+" has no leader", func() error {
			var status struct{ Leader string }
			if err := s.callEtcd(member, "maintenance/status", map[string]any{}, &status); err != nil {
				return err
			}
			if status.Leader != "" {
				return fmt.Errorf("it follows %s", status.Leader)
			}
			return nil
		})
		if err := e.write(s, member); err == nil {
			s.t.Errorf("%s took a write with no quorum", member.Name)
		}
	}
}

// awaitAllKeys waits until each member has every acknowledged write in its own store.
func (e *etcd) awaitAllKeys(s *site) {
	s.t.Helper()
	for _, member := range e.awaitMembers(s) {
		for _, key := range e.acknowledged {
			s.await(member.Name+" has "+key, func() error {
				var found struct{ Kvs []any }
				if err := s.callEtcd(member, "kv/range", map[string]any{"key": []byte(key), "serializable": true}, &found); err != nil {
					return err
				}
				return wantCount("such keys", len(found.Kvs), 1)
			})
		}
	}
}
