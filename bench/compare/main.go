// Command compare measures profcol beside the Collector. docs/performance.md has the method.
// Run it from the project's root. It exits with 1 if a target is missed, and with 2 on a fault, such as a wrong total.
package main

import (
	"flag"
	"fmt"
	"os"
	"regexp"
	"runtime/debug"
	"slices"
)

var (
	rounds = flag.Int("rounds", 5, "runs of each kind, of which the median counts")
	share  = flag.Float64("share", 1, "of the usual number of requests in a run, up to 1")
	only   = flag.String("only", "", "a regex for the runs to make, such as 'edit host gRPC profcol'")
)

func fail(format string, arguments ...any) {
	fmt.Fprintf(os.Stderr, format+"\n", arguments...)
	os.Exit(2)
}

func check(err error) {
	if err != nil {
		fail("%v", err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func (r run) String() string {
	return fmt.Sprint(r.scenario.name, " ", r.workload.name, " ", r.transport, " ", r.program)
}

// plan lists what the tables need of a workload, with the runs that are compared next to each other.
func plan(w workload) (runs []run) {
	wanted := must(regexp.Compile(*only))
	for _, t := range transports {
		for _, c := range comparisons {
			for _, r := range c.runs(w, t) {
				if r.workload == w && wanted.MatchString(r.String()) && !slices.Contains(runs, r) {
					runs = append(runs, r)
				}
			}
		}
	}
	return runs
}

func measureAll(w workload, to *sink, all results) {
	runs := plan(w)
	if len(runs) == 0 {
		return
	}
	s := makeStock(w)
	for round := range *rounds {
		fmt.Fprintf(os.Stderr, "%s: round %d of %d\n", w.name, round+1, *rounds)
		for _, r := range runs {
			all[r] = append(all[r], r.measure(s, to))
		}
		slices.Reverse(runs) // so that a drift in the machine's speed favours neither side
	}
}

func main() {
	flag.Parse()
	if *rounds < 1 || *share <= 0 || *share > 1 || flag.NArg() > 0 {
		flag.Usage()
		os.Exit(2)
	}
	debug.SetGCPercent(25) // most of the heap is requests
	all, to := results{}, startSink()
	for _, w := range workloadsAndTenfold {
		measureAll(w, to, all)
	}
	if len(all) == 0 {
		fail("no run matches %q", *only)
	}
	all.printRuns()
	areMet := all.printComparisons()
	if !all.printLeastBusy() || !areMet {
		os.Exit(1)
	}
}
