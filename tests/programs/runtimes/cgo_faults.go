// Calls C while it panics from a fault: one just after a call, and one at a function's start.
package main

// #include <stdlib.h>
// void *volatile kept;
// __attribute__((noinline)) void keep(void) { kept = malloc(100000); }
import "C"

//go:noinline
func nothing() *int { return nil }

//go:noinline
func afterCall() int { return *nothing() }

//go:noinline
func atStart(pointer *int) int { return *pointer }

func first() {
	defer func() { C.keep(); recover() }()
	afterCall()
}

func second() {
	defer func() { C.keep(); recover() }()
	atStart(nil)
}

func main() {
	first()
	second()
}
