// Takes blocks of distinct sizes through cgo, and prints Go's own account of each one's stack.
// With an argument, it then waits in C, inside a callback, until its input ends.
package main

// #include <stddef.h>
// void keep(size_t size);
// void call_back(int depth, size_t size);
// void on_own_thread(size_t size);
// void wait_for_input(size_t size);
import "C"
import (
	"os"
	"runtime"
	"strconv"
	"sync"
)

var (
	lock sync.Mutex
	size C.size_t = 100000
)

// Call it on the line of the cgo call.
func noted() C.size_t {
	lock.Lock()
	defer lock.Unlock()
	addresses := make([]uintptr, 1000)
	frames := runtime.CallersFrames(addresses[:runtime.Callers(2, addresses)])
	stack := ""
	for more := true; more; {
		var frame runtime.Frame
		frame, more = frames.Next()
		stack += ",[" + strconv.Quote(frame.Function) + "," + strconv.Quote(frame.File) + "," +
			strconv.Itoa(frame.Line) + "]"
	}
	size++
	os.Stdout.WriteString("[" + strconv.Itoa(int(size)) + ",[" + stack[1:] + "]]\n")
	return size
}

func inner() { C.keep(noted()) }
func outer() { inner() }

//go:noinline
func recurse(depth int) {
	if depth == 0 {
		outer()
	} else {
		recurse(depth - 1)
	}
}

// Needs more stack than any goroutine begins with, so Go moves it.
//
//go:noinline
func grow(depth int) byte {
	var room [1024]byte
	if depth > 0 {
		room[depth%len(room)] = grow(depth - 1)
	}
	return room[depth*7%len(room)]
}

// On aarch64, each of these frames is made by other instructions.
//
//go:noinline
func wide(at int) byte {
	var room [5000]byte
	room[at] = wider(at)
	return room[at*2]
}

//go:noinline
func wider(at int) byte {
	var room [8160]byte
	room[at] = widest(at)
	return room[at*2]
}

//go:noinline
func widest(at int) byte {
	var room [70000]byte
	room[at] = 1
	outer()
	return room[at*2]
}

//export called
func called(depth C.int) {
	grow(1000 >> depth)
	runtime.GC()
	recurse(2)
	if depth > 0 {
		C.call_back(depth-1, noted())
	}
}

//export waiting
func waiting() { C.wait_for_input(noted()) }

//export run
func run() {
	var group sync.WaitGroup
	for i := 0; i < 8; i++ {
		group.Add(1)
		go func(depth int) {
			recurse(depth * 10)
			C.call_back(C.int(depth%3), noted())
			group.Done()
		}(i)
	}
	group.Wait()
	wide(1)
	C.on_own_thread(noted())
}

func main() {
	if len(os.Args) > 1 {
		C.call_back(-1, 0)
	} else {
		run()
	}
}
