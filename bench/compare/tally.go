package main

import (
	"bytes"
	"hash/maphash"
	"io"
	"sync"

	"github.com/klauspost/compress/gzip"
	"go.opentelemetry.io/collector/pdata/pprofile"
)

// A tally is what must be the same at the sink as at the senders, however the data was joined or folded. It is read
// with the Collector's codec, which shares nothing with profcol's.
type tally map[column]sums

type column struct {
	sampleType          string
	isEdited, hasUserID bool
}

type sums struct {
	total   uint64
	weighed uint64 // each value times a hash of its instance id and of its stack's function names
}

var (
	seed    = maphash.MakeSeed()
	tallied sync.Map // by a hash of the request, as every round brings the same ones
)

func (t tally) add(c column, more sums) {
	t[c] = sums{t[c].total + more.total, t[c].weighed + more.weighed}
}

func decode(request []byte) pprofile.Profiles {
	return must((&pprofile.ProtoUnmarshaler{}).UnmarshalProfiles(request))
}

func hashStacks(dictionary pprofile.ProfilesDictionary) []uint64 {
	names := make([]uint64, dictionary.FunctionTable().Len())
	for i, function := range dictionary.FunctionTable().All() {
		names[i] = maphash.String(seed, dictionary.StringTable().At(int(function.NameStrindex())))
	}
	hashes := make([]uint64, dictionary.StackTable().Len())
	for i, stack := range dictionary.StackTable().All() {
		for _, location := range stack.LocationIndices().All() {
			for _, line := range dictionary.LocationTable().At(int(location)).Lines().All() {
				hashes[i] = hashes[i]*31 + names[line.FunctionIndex()]
			}
		}
	}
	return hashes
}

func valueOf(sample pprofile.Sample) (sum uint64) {
	if sample.Values().Len() == 0 {
		return uint64(sample.TimestampsUnixNano().Len())
	}
	for _, value := range sample.Values().All() {
		sum += uint64(value)
	}
	return sum
}

func hasUserID(sample pprofile.Sample, dictionary pprofile.ProfilesDictionary) bool {
	for _, index := range sample.AttributeIndices().All() {
		if dictionary.StringTable().At(int(dictionary.AttributeTable().At(int(index)).KeyStrindex())) == "user_id" {
			return true
		}
	}
	return false
}

func count(data pprofile.Profiles) tally {
	t, dictionary := tally{}, data.Dictionary()
	stackHashes := hashStacks(dictionary)
	for _, resource := range data.ResourceProfiles().All() {
		_, isEdited := resource.Resource().Attributes().Get(editedKey)
		instance, _ := resource.Resource().Attributes().Get("service.instance.id")
		instanceHash := maphash.String(seed, instance.AsString())
		for _, scope := range resource.ScopeProfiles().All() {
			for _, profile := range scope.Profiles().All() {
				sampleType := dictionary.StringTable().At(int(profile.SampleType().TypeStrindex()))
				for _, sample := range profile.Samples().All() {
					value := valueOf(sample)
					t.add(column{sampleType, isEdited, hasUserID(sample, dictionary)},
						sums{value, value * (instanceHash ^ stackHashes[sample.StackIndex()])})
				}
			}
		}
	}
	return t
}

func tallyOf(request []byte, isGzipped bool) tally {
	key := maphash.Bytes(seed, request)
	if known, isKnown := tallied.Load(key); isKnown {
		return known.(tally)
	}
	if isGzipped {
		request = must(io.ReadAll(must(gzip.NewReader(bytes.NewReader(request)))))
	}
	t := count(decode(request))
	tallied.Store(key, t)
	return t
}

// sumOf adds tallies up. `fate` may move a column, and says whether it is kept.
func sumOf(tallies []tally, fate func(*column) bool) tally {
	sum := tally{}
	for _, each := range tallies {
		for c, amounts := range each {
			if fate(&c) {
				sum.add(c, amounts)
			}
		}
	}
	return sum
}
