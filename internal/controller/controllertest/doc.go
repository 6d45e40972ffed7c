// Package controllertest owns the harness for the unit tests of berth-controller's packages. Only tests import it.
//
// A [Cluster] holds objects in memory. A [Replica] is a real controller-runtime manager on it, with real caches, queues
// and leader election, and the real model of groups. So a test drives the goroutines that the program has, and the race
// detector sees them. There is no API server: nothing is validated, defaulted or garbage collected, and no socket is opened.
//
// A test runs in a testing/synctest bubble. Time passes there only while every goroutine is blocked, so [Advance] by an
// hour is instant, and when it returns, everything that was due has happened.
package controllertest
