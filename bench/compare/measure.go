package main

import (
	"maps"
	"runtime/debug"
	"slices"
	"sync"
	"time"
)

type figure int

const (
	cpuMS figure = iota
	perSecond
	p50MS
	p99MS
	peakMB
	grownMB // from the start to the peak
	sentKB
	busyPercent // of one core
	figureCount
)

type figures [figureCount]float64

const (
	warmUpTime     = 500 * time.Millisecond
	measuredTime   = 1500 * time.Millisecond
	fewestToWarmUp = 2 * batchSize // for Go's heap to reach its size
	fewestMeasured = 3 * batchSize
)

// A dealer hands out requests until they run out, or until both time is up and enough have gone, in whole batches.
type dealer struct {
	lock     sync.Mutex
	requests [][]byte
	dealt    int
	atLeast  int
	deadline time.Time
}

func (d *dealer) next() []byte {
	d.lock.Lock()
	defer d.lock.Unlock()
	if d.dealt == len(d.requests) || (d.dealt >= d.atLeast && d.dealt%batchSize == 0 && time.Now().After(d.deadline)) {
		return nil
	}
	d.dealt++
	return d.requests[d.dealt-1]
}

// drive returns the latency of each request that was sent, in order of size.
func drive(senders []sender, requests [][]byte, atLeast int, span time.Duration) []time.Duration {
	d := dealer{requests: requests, atLeast: atLeast, deadline: time.Now().Add(span)}
	latencies := make([][]time.Duration, len(senders))
	var working sync.WaitGroup
	for i, s := range senders {
		working.Go(func() {
			for request := d.next(); request != nil; request = d.next() {
				start := time.Now()
				check(s.send(request))
				latencies[i] = append(latencies[i], time.Since(start))
			}
		})
	}
	working.Wait()
	return slices.Sorted(slices.Values(slices.Concat(latencies...)))
}

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1000 }

func (r run) checkArrivals(bodies [][]byte, sent []tally) {
	arrived := inParallel(len(bodies), func(i int) tally { return tallyOf(bodies[i], !r.scenario.plainOut) })
	got, wanted := sumOf(arrived, func(*column, *sums) bool { return true }), sumOf(sent, r.fate)
	if len(wanted) == 0 || !maps.Equal(got, wanted) {
		fail("%v: the sink has %v, and should have %v", r, got, wanted)
	}
	if r.scenario.job == batch && len(bodies)*batchSize != len(sent) {
		fail("%v: %d requests became %d batches", r, len(sent), len(bodies))
	}
}

// load warms the daemon up, and then measures it. It returns how many requests were sent in all.
func (r run) load(d daemon, requests [][]byte) (got figures, sent int) {
	keepTo(r.scenario.loadCores())
	defer keepTo(allCores)
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	senders := make([]sender, r.scenario.senders())
	for i := range senders {
		senders[i] = openSender(r.transportIn(), d.address, r.scenario.in)
		defer senders[i].close()
	}
	idleMB := d.memoryMB("VmRSS")
	warm := len(drive(senders, requests[:wholeBatches(len(requests)/5)], fewestToWarmUp, warmUpTime))
	start, cpuBefore := time.Now(), d.cpuTime()
	latencies := drive(senders, requests[warm:], fewestMeasured, measuredTime)
	cpu, wall, count := d.cpuTime()-cpuBefore, time.Since(start), len(latencies)
	return figures{
		cpuMS:       milliseconds(cpu) / float64(count),
		perSecond:   float64(count) / wall.Seconds(),
		p50MS:       milliseconds(latencies[count/2]),
		p99MS:       milliseconds(latencies[count*99/100]),
		peakMB:      d.memoryMB("VmHWM"),
		grownMB:     d.memoryMB("VmHWM") - idleMB,
		busyPercent: 100 * cpu.Seconds() / wall.Seconds(),
	}, warm + count
}

// measure starts a daemon of its own, which never sees the same request twice.
func (r run) measure(s *stock, to *sink) figures {
	requests := s.in(r.scenario.in)
	d := startDaemon(r, to.addresses[r.transport])
	got, sent := r.load(d, requests)
	d.stop()
	bodies, size := to.take()
	r.checkArrivals(bodies, s.tallies[:sent])
	got[sentKB] = float64(size) / float64(sent) / 1000
	return got
}
