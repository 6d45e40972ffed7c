// Package differential holds Berth to being no worse than the stock scheduler. Its tests run both profiles, in process, on
// the same random clusters:
//
//   - A member with data that stock would place is placed too, after returnTimeout at most.
//   - A new member that stock would place is refused only for a reason that Berth names and that brute force confirms.
//   - On an idle and healthy cluster, a group that stock is sure to place whole is placed whole.
//
// The brute force uses none of Berth's model. A failure describes its cluster, and its seed is the name of its subtest:
//
//	go test ./test/differential -seeds 5000
//	go test ./test/differential -seeds 5000 -run 'TestANewMember.*/^1234$'
package differential
