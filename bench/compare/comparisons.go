package main

import "fmt"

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

func against(title string, f figure, its, ours scenario, least float64) comparison {
	return comparison{title: title, figure: f, over: side{collector, its}, under: side{profcol, ours}, least: least}
}

func bytesSent(title string, s scenario) comparison {
	return comparison{title: title, figure: sentKB, over: side{profcol, s}, under: side{collector, s}, most: 1.2}
}

func overFloor(title string, s scenario) comparison {
	return comparison{title: title, figure: cpuMS, over: side{profcol, s}, under: side{floor, s}}
}

// Linear growth gives 10. The rest is for a dictionary that outgrows the processor's caches.
func growth(title string, f figure, s scenario) comparison {
	return comparison{title: title, figure: f, over: side{profcol, s}, under: side{profcol, s}, most: 13, isGrowth: true}
}

var comparisons = []comparison{
	against("Relay, gzip: CPU", cpuMS, gzipRelay, gzipRelay, 10),
	against("Our main job against its gzip relay: CPU", cpuMS, gzipRelay, wholeJob, 5),
	against("Relay, uncompressed: CPU", cpuMS, plainRelay, plainRelay, 4),
	against("Edit, gzip: CPU", cpuMS, gzipEdit, gzipEdit, 6),
	against("Batch of ten, gzip: CPU", cpuMS, gzipBatch, gzipBatch, 15),
	against("JSON in, protobuf out: CPU", cpuMS, jsonIn, jsonIn, 3),
	against("Relay, gzip: peak RSS", peakMB, thriftyRelay, gzipRelay, 2.5),

	against("Relay, gzip: CPU, with its `GOGC=100`", cpuMS, thriftyRelay, gzipRelay, 0),
	against("Relay, gzip: CPU, with its `level: 1`", cpuMS, fastGzipRelay, gzipRelay, 0),
	against("Relay, gzip: CPU, with one sender and no pinning", cpuMS, leisurelyRelay, leisurelyRelay, 0),
	against("Relay, gzip: CPU, when ours come from a Collector", cpuMS, gzipRelay, behindCollector, 0),
	against("Our main job, with every size measured", cpuMS, gzipRelay, weighedJob, 0),

	bytesSent("Our bytes sent over its: relay", gzipRelay),
	bytesSent("Our bytes sent over its: edit", gzipEdit),
	bytesSent("Our bytes sent over its: batch", gzipBatch),

	overFloor("Our CPU over the floor's: gzip", gzipRelay),
	overFloor("Our CPU over the floor's: uncompressed", plainRelay),

	growth("Ten times `host`: relay, CPU", cpuMS, gzipRelay),
	growth("Ten times `host`: relay, memory", grownMB, gzipRelay),
	growth("Ten times `host`: main job, CPU", cpuMS, wholeJob),
	growth("Ten times `host`: main job, memory", grownMB, wholeJob),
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
