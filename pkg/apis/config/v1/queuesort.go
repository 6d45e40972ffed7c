package v1

// BerthQueueSort is the name of the plugin that orders the queue. It has no arguments.
const BerthQueueSort = "BerthQueueSort"
