package moves

import (
	"encoding/json"
	"errors"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/watch"

	"berth.dev/berth/internal/cli/exit"
	"berth.dev/berth/internal/cli/moveplan"
	"berth.dev/berth/internal/cli/output"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

func TestOnlyAYesChangesAnything(t *testing.T) {
	for answer, agrees := range map[string]bool{
		"y\n": true, " YES \r\n": true, "yes": true,
		"": false, "\n": false, "no\n": false, "yes please\n": false, "\nyes\n": false,
	} {
		t.Run(answer, func(t *testing.T) {
			r := newRig(t)
			r.flags = flags{}
			r.stdin.WriteString(answer)
			const question = "Do you want to cordon 1 node and move 1 member? [y/N]"
			if !agrees {
				r.want(t.Context(), evacuation("db-0"), exit.Findings, question, "Nothing was changed")
				r.wantWrites()
				return
			}
			r.want(t.Context(), evacuation("db-0"), exit.OK, question, "membermove/db-0-x created")
			r.wantWrites("patch n1", "create db-0-x")
		})
	}
}

func TestADryRunAsksNothingOfTheServer(t *testing.T) {
	r := newRig(t)
	r.dryRun = true
	r.want(t.Context(), evacuation("db-0"), exit.OK, "db-0")
	if actions := r.server.Actions(); len(actions) > 0 {
		t.Errorf("it has asked for %v", actions)
	}
}

func TestNothingIsCordonedForAPlanThatWouldFail(t *testing.T) {
	forbidden := apierrors.NewForbidden(movesResource.GroupResource(), "", errors.New("not you"))
	for name, tc := range map[string]struct {
		verb, resource string
		err            error
		want           string
	}{
		"no definition": {
			verb: "create", resource: "membermoves", err: apierrors.NewNotFound(movesResource.GroupResource(), ""),
			want: "does not know MemberMoves",
		},
		"no right to create": {verb: "create", resource: "membermoves", err: forbidden, want: "cannot create the MemberMove of shop/db-0"},
		"no right to cordon": {verb: "patch", resource: "nodes", err: forbidden, want: "cannot cordon node n1"},
		"no right to follow": {verb: "list", resource: "membermoves", err: forbidden, want: "--wait=false"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.fail(tc.verb, tc.resource, tc.err)
			r.want(t.Context(), evacuation("db-0"), exit.Error, "nothing was changed", tc.want)
			r.wantWrites()
		})
	}
}

func TestARefusalFailsACommandWhoseOtherMovesAreMade(t *testing.T) {
	r := newRig(t)
	r.wait = false
	plan := evacuation("db-0")
	plan.Refused = []moveplan.Refusal{{Namespace: "shop", Pod: "log-0", Reason: moveplan.NoRoom}}
	r.want(t.Context(), plan, exit.Findings, "shop/log-0 (NoRoom)")
	r.wantWrites("patch n1", "create db-0-x")
}

func TestStandardOutputHasOnlyTheDataWithItsOutcome(t *testing.T) {
	r := newRig(t)
	r.output.Format = output.JSON
	r.script = append(r.script, func(*watch.RaceFreeFakeWatcher) { r.set("db-0", berth.MoveSucceeded, "Succeeded", "") })
	r.want(t.Context(), evacuation("db-0"), exit.OK, "ORDER", "1 of 1 move succeeded")

	var got moveplan.Plan
	r.must(json.Unmarshal(r.stdout.Bytes(), &got))
	if created := got.Moves[0].Created; !got.Applied || created.Name != "db-0-x" || created.Phase != berth.MoveSucceeded {
		t.Errorf("got %s, want the move that has succeeded", r.stdout)
	}
}
