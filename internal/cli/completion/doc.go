// Package completion owns the values that a shell offers for flags and arguments. Each function reads one resource at most,
// and offers nothing if that fails. The shell narrows the values down to what has been typed.
package completion
