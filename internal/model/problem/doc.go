// Package problem owns the question that is put to the survival rule when one member is to be placed: a database, its
// policy and the nodes, as a [survival.Problem]. It also turns the rule's answers, which are in numbers of members and
// nodes, back into refusals and warnings that have names.
package problem
