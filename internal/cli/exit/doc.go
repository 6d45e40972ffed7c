// Package exit owns the exit statuses of kubectl berth, by which a script tells bad news from a failure to find out.
package exit
