package snapshot

import (
	"net/http"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

const oneMove = `{"apiVersion": "berth.dev/v1alpha1", "kind": "MemberMoveList", "items": [
	{"metadata": {"name": "m"}, "spec": {"pod": "db-0"}}, {"metadata": {"name": "damaged"}, "spec": {"pod": 1}}]}`

func TestMovesThatCannotBeReadAreNoFault(t *testing.T) {
	const all, shop = "/apis/berth.dev/v1alpha1/membermoves", "/apis/berth.dev/v1alpha1/namespaces/shop/membermoves"
	type outcome struct {
		Moves                 int
		LacksHere, LacksThere bool
	}
	unread := outcome{LacksHere: true, LacksThere: true}
	for name, tc := range map[string]struct {
		answers answers
		want    outcome
	}{
		"all":           {answers: answers{all: oneMove}, want: outcome{Moves: 1}},
		"one namespace": {answers: answers{all: http.StatusForbidden, shop: oneMove}, want: outcome{Moves: 1, LacksThere: true}},
		"forbidden":     {answers: answers{all: http.StatusForbidden, shop: http.StatusForbidden}, want: unread},
		"a fault":       {answers: answers{all: http.StatusInternalServerError}, want: unread},
		"not installed": {},
	} {
		t.Run(name, func(t *testing.T) {
			s, err := tc.answers.read(t, Request{Namespace: "shop", Resources: []string{Moves}})
			if err != nil || len(s.Missing) > 0 || s.Namespace != "" {
				t.Fatalf("got %+v and %v, want a snapshot that misses nothing", s, err)
			}
			got := outcome{Moves: len(s.MemberMoves()), LacksHere: s.LacksMoves("shop"), LacksThere: s.LacksMoves("blog")}
			if diff := cmp.Diff(tc.want, got); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}

func TestMovesAreReadFromFiles(t *testing.T) {
	s, err := FromFiles([]string{stdinPath}, strings.NewReader(oneMove))
	if err != nil {
		t.Fatal(err)
	}
	if moves := s.MemberMoves(); len(moves) != 1 || moves[0].Namespace != "default" || moves[0].Spec.Pod != "db-0" {
		t.Errorf("got %+v, want the move of db-0 in the default namespace", moves)
	}
}
