// Package chart owns the tests of what the real helm renders from manifests/chart. The tests that install it are in
// package integration.
package chart
