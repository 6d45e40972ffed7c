// Command demo runs the same databases under Berth and under the stock scheduler, and shows what became of them.
//
// A scene is a set of nodes and a manifest (scenes.go). A trial is one scene under one scheduler (trial.go). Each trial has
// a namespace and nodes of its own in one sandbox, so all run at the same time. When a trial has settled, its objects are
// read back from the API (snapshot.go), reduced to an outcome (outcome.go) and drawn (draw.go). No result is written in
// advance.
package main
