// Package supply owns the lab's cache in the repository, into which it fetches and builds programs by package name.
//
// It installs nothing on the machine. Whoever fills the cache holds Cache.Lock.
package supply
