package main

import (
	"fmt"
	"math"
	"slices"
	"strings"
)

// results has the figures of each round.
type results map[run][]figures

type side struct {
	program  program
	scenario scenario
}

// A comparison is one figure of one side divided by that of another.
type comparison struct {
	title       string
	figure      figure
	over, under side
	least, most float64 // the target for the geometric mean; 0 for none
	isGrowth    bool    // from `host` to ten times its size, in place of over all workloads
}

func against(title string, f figure, s scenario, least float64) comparison {
	return comparison{title: title, figure: f, over: side{collector, s}, under: side{profcol, s}, least: least}
}

func bytesSent(title string, s scenario) comparison {
	return comparison{title: title, figure: sentKB, over: side{profcol, s}, under: side{collector, s}, most: 1.2}
}

func overFloor(title string, s scenario) comparison {
	return comparison{title: title, figure: cpuMS, over: side{profcol, s}, under: side{floor, s}}
}

func growth(title string, f figure, s scenario) comparison {
	return comparison{title: title, figure: f, over: side{profcol, s}, under: side{profcol, s}, most: 13, isGrowth: true}
}

var comparisons = []comparison{
	against("Relay, gzip: CPU", cpuMS, gzipRelay, 10),
	{title: "Our main job against its gzip relay: CPU", over: side{collector, gzipRelay}, under: side{profcol, wholeJob}, least: 5},
	against("Relay, uncompressed: CPU", cpuMS, plainRelay, 4),
	against("Edit, gzip: CPU", cpuMS, gzipEdit, 6),
	against("Batch of ten, gzip: CPU", cpuMS, gzipBatch, 15),
	against("JSON in, protobuf out: CPU", cpuMS, jsonIn, 3),
	{title: "Relay, gzip: peak RSS", figure: peakMB, over: side{collector, thriftyRelay}, under: side{profcol, gzipRelay}, least: 2.5},
	bytesSent("Bytes sent, relay", gzipRelay),
	bytesSent("Bytes sent, edit", gzipEdit),
	bytesSent("Bytes sent, batch", gzipBatch),
	overFloor("Over the floor, gzip: CPU", gzipRelay),
	overFloor("Over the floor, uncompressed: CPU", plainRelay),
	{title: "Default GC", over: side{collector, thriftyRelay}, under: side{profcol, gzipRelay}},
	{title: "Level 1", over: side{collector, fastGzipRelay}, under: side{profcol, gzipRelay}},
	against("One sender, unpinned", cpuMS, leisurelyRelay, 0),
	{title: "Behind a Collector", over: side{collector, gzipRelay}, under: side{profcol, behindCollector}},
}

var growths = []comparison{
	growth("Relay: CPU", cpuMS, gzipRelay),
	growth("Relay: memory", grownMB, gzipRelay),
	growth("Main job: CPU", cpuMS, wholeJob),
	growth("Main job: memory", grownMB, wholeJob),
}

// runs gives the dividend and the divisor, or nothing where the comparison does not apply.
func (c comparison) runs(w workload, t transport) []run {
	over, under := run{c.over.program, c.over.scenario, w, t}, run{c.under.program, c.under.scenario, w, t}
	switch {
	case c.isGrowth && (w == host || w == tenfoldHost):
		over.workload, under.workload = tenfoldHost, host
	case c.isGrowth || w == tenfoldHost || (c.over.scenario.fastestGzip && t == byGRPC):
		return nil
	}
	return []run{over, under}
}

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

func (c comparison) judge(ratio float64) (target string, isMet bool) {
	switch {
	case c.least > 0:
		target, isMet = fmt.Sprint("≥ ", c.least), ratio >= c.least
	case c.most > 0:
		target, isMet = fmt.Sprint("≤ ", c.most), ratio <= c.most
	default:
		return "", true
	}
	if !isMet {
		target += ", **missed**"
	}
	return target, isMet
}

func (all results) printComparisons() (areMet bool) {
	areMet = true
	printHead(1, "", "Ratio", "Target", "heap", "service", "compiler", "host", "gRPC", "HTTP")
	for _, c := range slices.Concat(comparisons, growths) {
		mean := all.ratio(c, workloads, transports)
		if mean == nil {
			continue
		}
		target, isMet := c.judge(mean.median())
		areMet = areMet && isMet
		cells := []string{c.title, "**" + strings.Replace(mean.String(), " ", "** ", 1), target}
		addPart := func(ws []workload, ts []transport) {
			if cells = append(cells, ""); all.ratio(c, ws, ts) != nil {
				cells[len(cells)-1] = threeDigits(all.ratio(c, ws, ts).median())
			}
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
	for _, w := range append(workloads, tenfoldHost) {
		runs = append(runs, plan(w)...)
	}
	slices.SortStableFunc(runs, func(a, b run) int { return strings.Compare(a.scenario.name, b.scenario.name) })
	printHead(1, "Run", "CPU, ms", "Requests/s", "p50, ms", "p99, ms", "Peak RSS, MB", "Sent, kB", "Busy, %")
	for _, r := range runs {
		cells := []string{r.String()}
		for _, f := range []figure{cpuMS, perSecond, p50MS, p99MS, peakMB, sentKB, busyPercent} {
			cells = append(cells, ofEachRound(func(round int) float64 { return all[r][round][f] }).String())
		}
		printRow(cells...)
	}
}
