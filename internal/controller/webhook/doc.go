// Package webhook owns berth-controller's two admission webhooks. One hands a new member's pod to Berth's scheduler, and
// the other warns about a PlacementPolicy that cannot be met. Neither ever refuses a request. The server that they run in,
// and its certificate, belong to package app. What happens to a member while no replica answers is up to the chart's
// admission policy.
//
// Every replica answers, and many requests at once. The webhooks keep no state, and only read the model.
package webhook
