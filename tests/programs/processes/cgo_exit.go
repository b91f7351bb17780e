// Loses one C block and keeps another in Go's heap, while goroutines are busy. With an argument it
// exits with status 3 from several of them at once, and else it returns from main.
package main

// #include <stdlib.h>
// __attribute__((noinline)) void lose_here(void) { for (int i = 0; i < 10; i++) { void *volatile block = malloc(1000); (void)block; } }
// __attribute__((noinline)) void *keep_here(void) { void *volatile block = malloc(2000); return block; }
import "C"

import (
	"os"
	"os/exec"
	"unsafe"
)

var kept []unsafe.Pointer

func main() {
	kept = append(kept, C.keep_here())
	C.lose_here()
	if exec.Command("true").Run() != nil {
		panic("no child")
	}
	for i := 0; i < 4; i++ {
		go func() {
			for len(os.Args) == 1 {
				_ = make([]byte, 1<<16+len(os.Args))
			}
			os.Exit(3)
		}()
	}
	if len(os.Args) > 1 {
		select {}
	}
}
