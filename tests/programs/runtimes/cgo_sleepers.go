// Goroutines that sleep in C, on threads whose system stacks hold stale return addresses.
package main

// #include <unistd.h>
import "C"
import (
	"os"
	"sync"
	"time"
)

func main() {
	var group sync.WaitGroup
	for i := 0; i < 40; i++ {
		group.Add(1)
		go func() {
			for j := 0; j < 20; j++ {
				C.usleep(100)
				time.Sleep(time.Microsecond)
			}
			group.Done()
			for {
				C.pause()
			}
		}()
	}
	group.Wait()
	os.Stdout.WriteString("ready\n")
	C.pause()
}
