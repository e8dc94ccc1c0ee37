package main

import (
	"fmt"
	"strings"

	"golang.org/x/sys/unix"
)

type job int

const (
	relay job = iota
	edit
	batch
	mainJob
)

// A scenario is what the daemons are to do, and under which conditions.
type scenario struct {
	name        string
	job         job
	in          form
	plainOut    bool
	thriftyGC   bool // the Collector keeps Go's default, which is best for its memory
	fastestGzip bool // the Collector has `level: 1`, which only its HTTP exporter offers
	weighsAll   bool // profcol measures the size of every request at every processor, as it does at a low rate
	isLeisurely bool // one sender, and nothing is pinned
}

var (
	gzipRelay       = scenario{name: "relay-gzip", in: gzipped}
	plainRelay      = scenario{name: "relay-plain", in: plain, plainOut: true}
	gzipEdit        = scenario{name: "edit", job: edit, in: gzipped}
	gzipBatch       = scenario{name: "batch", job: batch, in: gzipped}
	jsonIn          = scenario{name: "json", in: json, plainOut: true}
	wholeJob        = scenario{name: "main-job", job: mainJob, in: gzipped}
	weighedJob      = scenario{name: "main-job-all-sizes", job: mainJob, in: gzipped, weighsAll: true}
	thriftyRelay    = scenario{name: "relay-default-gc", in: gzipped, thriftyGC: true}
	fastGzipRelay   = scenario{name: "relay-level-1", in: gzipped, fastestGzip: true}
	leisurelyRelay  = scenario{name: "relay-one-sender", in: gzipped, isLeisurely: true}
	behindCollector = scenario{name: "relay-behind-collector", in: fromCollector}
)

const (
	editedKey = "cloud.region"
	batchSize = 10
)

func wholeBatches(requests int) int {
	return (requests + batchSize - 1) / batchSize * batchSize
}

func (s scenario) senders() int {
	if s.job == batch {
		return 2 * batchSize // each waits for its batch
	}
	if s.isLeisurely {
		return 1
	}
	return 8
}

func (s scenario) gcPercent() int {
	if s.thriftyGC {
		return 100
	}
	return 400
}

func (s scenario) daemonCores() unix.CPUSet {
	if s.isLeisurely {
		return allCores
	}
	return daemonCore
}

func (s scenario) loadCores() unix.CPUSet {
	if s.isLeisurely {
		return allCores
	}
	return ownCores
}

// A run is one program in one scenario.
type run struct {
	program   program
	scenario  scenario
	workload  workload
	transport transport
}

// gRPC cannot carry JSON, so there the transport is that of the export alone.
func (r run) transportIn() transport {
	if r.scenario.in == json {
		return byHTTP
	}
	return r.transport
}

// fate is what the processors do to a column of the tally.
func (r run) fate(c *column, s *sums) (isKept bool) {
	switch r.scenario.job {
	case edit:
		c.isEdited = true
		return c.sampleType != r.workload.spareType
	case mainJob:
		c.hasUserID, s.positions = false, 0
		return c.sampleType == r.workload.mainType
	}
	return true
}

func (r run) processors() (settings, order string) {
	const mark = "resource: {attributes: [{action: upsert, key: " + editedKey + ", value: eu-west-1}]}"
	switch {
	case r.scenario.job == mainJob:
		return `attributes: {actions: [{action: delete, key: user_id}]},
			sample_type: {include: [cpu_time, allocation_bytes]}, fold: {granularity: function}`,
			"attributes, sample_type, fold"
	case r.scenario.job == edit && r.workload.spareType != "":
		return fmt.Sprintf(`%s, filter: {profile_conditions: ['profile.sample_type.type == %q']}`, mark,
			r.workload.spareType), "resource, filter"
	case r.scenario.job == edit:
		return mark, "resource"
	case r.scenario.job == batch && r.program == profcol: // its default budget would not hold ten of the largest
		return "memory_limiter: {check_interval: 1s, limit_mib: 4096}", "memory_limiter"
	}
	return "", ""
}

func (r run) receiver(address string) string {
	if r.transportIn() == byGRPC {
		return fmt.Sprintf("grpc: {endpoint: %q, max_recv_msg_size_mib: 64}", address)
	}
	return fmt.Sprintf("http: {endpoint: %q, max_request_body_size: 67108864}", address)
}

// Senders wait for the export. So latency is from end to end, and no daemon can fill a queue in place of working.
func (r run) exporter(sinkAddress string) (name, settings string) {
	name, settings = "otlp_http", fmt.Sprintf("endpoint: 'http://%s'", sinkAddress)
	if r.transport == byGRPC {
		name, settings = "otlp_grpc", fmt.Sprintf("endpoint: %q, tls: {insecure: true}", sinkAddress)
	}
	queue := "wait_for_result: true"
	if r.scenario.job == batch {
		queue += fmt.Sprintf(", batch: {sizer: items, min_size: %d, flush_timeout: 10s}", batchSize*r.workload.samples)
	}
	settings += fmt.Sprintf(", timeout: 1m, sending_queue: {%s}", queue)
	if r.scenario.plainOut {
		settings += ", compression: none"
	}
	if r.program == profcol {
		settings += ", max_request_bytes: 0" // the Collector does not cut either
	} else if r.scenario.fastestGzip {
		settings += ", compression_params: {level: 1}"
	}
	return name, settings
}

func (r run) config(address, sinkAddress string) string {
	processors, order := r.processors()
	exporter, settings := r.exporter(sinkAddress)
	level := "normal"
	if r.scenario.weighsAll {
		level = "detailed"
	}
	return strings.ReplaceAll(fmt.Sprintf(`{
		receivers: {otlp: {protocols: {%s}}},
		processors: {%s},
		exporters: {%s: {%s}},
		service: {
			telemetry: {metrics: {level: %[6]s, readers: [pull: {exporter: {prometheus: {host: 127.0.0.1, port: 0}}}]}},
			pipelines: {profiles: {receivers: [otlp], processors: [%[5]s], exporters: [%[3]s]}}}}`,
		r.receiver(address), processors, exporter, settings, order, level), "\t", " ")
}
