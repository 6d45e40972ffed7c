// Package statefulsets owns how the StatefulSets of other API groups, OpenKruise's and TiDB's, reach the model.
//
// [Convert] gives each the form of Kubernetes' own. A [Store] shows them beside those, so that the model reads one store, and
// a [Watcher] fills it from an API server, which may lack their CRDs or get them later.
//
// To read another such kind, add it to group.OtherSets and to the chart's rules, and say in convert.go which ordinals it skips.
package statefulsets
