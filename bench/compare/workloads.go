package main

import (
	"bytes"
	"compress/gzip"
	"os"

	"go.opentelemetry.io/collector/pdata/pprofile"
)

type workload struct {
	name, file string
	copies     int
	samples    int
	requests   int    // enough to keep profcol busy for about half a second
	spareType  string // what an edit filters out, if there are several sample types
	mainType   string // what the main job keeps
}

var (
	host        = workload{"host", "host", 1, 78333, 100, "", "samples"}
	tenfoldHost = workload{"host×10", "host", 10, 783330, 40, "", "samples"}
	workloads   = []workload{
		{"heap", "heap", 1, 476, 4000, "alloc_objects", "alloc_space"},
		{"service", "service", 1, 1822, 2000, "samples", "cpu"},
		{"compiler", "compiler", 1, 6402, 500, "samples", "cpu"},
		host,
	}
	workloadsAndTenfold = append(workloads, tenfoldHost)
)

// A form is how requests are written.
type form int

const (
	plain form = iota
	gzipped
	json
	fromCollector // gzipped, with the resource attributes in the string table
)

// A stock holds a workload's requests, all different, in each form that has been asked for.
type stock struct {
	workload
	forms   map[form][][]byte
	tallies []tally
}

func makeStock(w workload) *stock {
	o := takeApart(must(os.ReadFile("tests/data/workloads/" + w.file + ".otlp")))
	count := wholeBatches(max(int(float64(w.requests)**share), 2*batchSize))
	requests := inParallel(count, func(i int) []byte { return o.vary(i, w.copies) })
	tallies := inParallel(count, func(i int) tally { return tallyOf(requests[i], false) })
	return &stock{w, map[form][][]byte{plain: requests}, tallies}
}

// zip is as Go's agents and SDKs compress.
func zip(request []byte) []byte {
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	must(writer.Write(request))
	check(writer.Close())
	return packed.Bytes()
}

func write(request []byte, f form) []byte {
	switch f {
	case json:
		return must((&pprofile.JSONMarshaler{}).MarshalProfiles(decode(request)))
	case fromCollector:
		return zip(must((&pprofile.ProtoMarshaler{}).MarshalProfiles(decode(request))))
	}
	return zip(request)
}

func (s *stock) in(f form) [][]byte {
	if s.forms[f] == nil {
		count := len(s.forms[plain])
		if f == json { // it is five times as large
			count = wholeBatches(max(count/2, 2*batchSize))
		}
		s.forms[f] = inParallel(count, func(i int) []byte { return write(s.forms[plain][i], f) })
	}
	return s.forms[f]
}
