package main

import (
	"os"
	"runtime"
	"strconv"
	"sync"

	"golang.org/x/sys/unix"
)

// The daemon has one core to itself, and the senders and the sink have the others.
var allCores, daemonCore, ownCores = shareOutCores()

func shareOutCores() (all, one, others unix.CPUSet) {
	check(unix.SchedGetaffinity(0, &all))
	if all.Count() < 2 {
		fail("this needs two cores")
	}
	first := 0
	for !all.IsSet(first) {
		first++
	}
	others = all
	one.Set(first)
	others.Clear(first)
	return all, one, others
}

// onCores runs `start` on a thread with that affinity, which a new process inherits. It is always the main thread.
func onCores(cores unix.CPUSet, start func() error) error {
	check(unix.SchedSetaffinity(0, &cores))
	defer func() { check(unix.SchedSetaffinity(0, &allCores)) }()
	return start()
}

func init() { runtime.LockOSThread() }

func keepTo(cores unix.CPUSet) {
	runtime.GOMAXPROCS(cores.Count())
	for _, thread := range must(os.ReadDir("/proc/self/task")) {
		_ = unix.SchedSetaffinity(must(strconv.Atoi(thread.Name())), &cores) // it may have ended
	}
}

func inParallel[T any](count int, compute func(i int) T) []T {
	results := make([]T, count)
	var workers sync.WaitGroup
	for first := range allCores.Count() {
		workers.Go(func() {
			for i := first; i < count; i += allCores.Count() {
				results[i] = compute(i)
			}
		})
	}
	workers.Wait()
	return results
}
