// Package plugins holds Berth's scheduler plugins, one in each package below it. They share their state, so the tests
// here run them together, in a real scheduler on a fake API server.
package plugins
