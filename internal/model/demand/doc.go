// Package demand owns what the scheduler and the controller tell each other about the nodes that waiting members need.
//
// An autoscaler simulates the stock filters, which know nothing of caps, seats or the sum of a pod's volumes. For a member
// that Berth refuses, it would buy no node, or one in any zone. So Berth says what it needs in the autoscaler's own terms:
//
//  1. The scheduler writes a [Request] on the member's pod, and hides the pod from autoscalers ([Hidden]).
//  2. The controller makes a stand-in for each [Want] of the request. That is a pod which never runs, and which by the stock
//     filters fits only where Berth would put the member. [Spread.Share] keeps a database's stand-ins within its caps.
//  3. The controller writes an [Answer] on the member's pod. [PhaseAt] says from it when to pause, and when to give up.
//
// Both messages are conditions of the pod, which a tenant cannot write. Neither program has any other memory of a request.
// A MemberMove that finds no room has the same two in its status ([RequestOnMove]).
//
// The package uses no API client and no clock.
package demand
