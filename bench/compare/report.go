package main

import (
	"fmt"
	"math"
	"slices"
	"strings"
)

// results has the figures of each round.
type results map[run][]figures

// A spread is a number from each round, sorted.
type spread []float64

func (s spread) median() float64 { return (s[(len(s)-1)/2] + s[len(s)/2]) / 2 }

func threeDigits(x float64) string {
	return fmt.Sprintf("%.*f", max(0, 2-int(math.Floor(math.Log10(max(x, 0.1))))), x)
}

func (s spread) String() string {
	return fmt.Sprintf("%s ±%.0f%%", threeDigits(s.median()), 50*(s[len(s)-1]-s[0])/s.median())
}

func ofEachRound(number func(round int) float64) spread {
	s := make(spread, *rounds)
	for round := range s {
		s[round] = number(round)
	}
	slices.Sort(s)
	return s
}

func (all results) spread(r run, f figure) spread {
	return ofEachRound(func(round int) float64 { return all[r][round][f] })
}

// ratio is the geometric mean over those pairs of runs that were made, or nil.
func (all results) ratio(c comparison, ws []workload, ts []transport) spread {
	var pairs [][]run
	for _, w := range ws {
		for _, t := range ts {
			if pair := c.runs(w, t); pair != nil && all[pair[0]] != nil && all[pair[1]] != nil {
				pairs = append(pairs, pair)
			}
		}
	}
	if pairs == nil {
		return nil
	}
	return ofEachRound(func(round int) float64 {
		sum := 0.0
		for _, pair := range pairs {
			sum += math.Log(all[pair[0]][round][c.figure] / all[pair[1]][round][c.figure])
		}
		return math.Exp(sum / float64(len(pairs)))
	})
}

func printRow(cells ...string) { fmt.Println("| " + strings.Join(cells, " | ") + " |") }

func printHead(textColumns int, cells ...string) {
	fmt.Println()
	printRow(cells...)
	fmt.Println(strings.Repeat("|---", textColumns) + strings.Repeat("|--:", len(cells)-textColumns) + "|")
}

func (all results) printComparisons() (areMet bool) {
	areMet = true
	printHead(1, "", "Ratio", "Target", "heap", "service", "compiler", "host", "gRPC", "HTTP")
	for _, c := range comparisons {
		mean := all.ratio(c, workloads, transports)
		if mean == nil {
			continue
		}
		target, isMet := c.judge(mean.median())
		areMet = areMet && isMet
		cells := []string{c.title, "**" + strings.Replace(mean.String(), " ", "** ", 1), target}
		addPart := func(ws []workload, ts []transport) {
			cell := ""
			if part := all.ratio(c, ws, ts); part != nil {
				cell = threeDigits(part.median())
			}
			cells = append(cells, cell)
		}
		for _, w := range workloads {
			addPart([]workload{w}, transports)
		}
		for _, t := range transports {
			addPart(workloads, []transport{t})
		}
		printRow(cells...)
	}
	return areMet
}

func (all results) printRuns() {
	var runs []run
	for _, w := range workloadsAndTenfold {
		runs = append(runs, plan(w)...)
	}
	slices.SortStableFunc(runs, func(a, b run) int { return strings.Compare(a.scenario.name, b.scenario.name) })
	printHead(1, "Run", "CPU, ms", "Requests/s", "p50, ms", "p99, ms", "Peak RSS, MB", "Sent, kB", "Busy, %")
	for _, r := range runs {
		cells := []string{r.String()}
		for _, f := range []figure{cpuMS, perSecond, p50MS, p99MS, peakMB, sentKB, busyPercent} {
			cells = append(cells, all.spread(r, f).String())
		}
		printRow(cells...)
	}
}

// printLeastBusy says whether the senders and the sink kept every daemon busy, and so were never the limit.
func (all results) printLeastBusy() bool {
	const enoughPercent = 85
	least, name := 100.0, ""
	for r := range all {
		if busy := all.spread(r, busyPercent).median(); busy < least && r.program != floor && !r.scenario.isLeisurely {
			least, name = busy, r.String()
		}
	}
	fmt.Printf("\nLeast busy: %s, at %.0f%% of its core. The target is %d%%.\n", name, least, enoughPercent)
	return least >= enoughPercent
}
