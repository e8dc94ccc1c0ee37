package main

import (
	"bytes"
	"hash/maphash"
	"io"
	"iter"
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
	total      uint64
	identities uint64 // each value times a hash of its instance id, its function names and its attributes but user_id
	positions  uint64 // each value times a hash of the addresses and lines of its named frames; 0 once those are gone
	timestamps uint64
}

type tallyKey struct {
	hash      uint64
	isGzipped bool
}

var (
	seed    = maphash.MakeSeed()
	tallied sync.Map // by tallyKey, as every round brings the same requests
)

func (t tally) add(c column, more sums) {
	s := t[c]
	t[c] = sums{s.total + more.total, s.identities + more.identities, s.positions + more.positions,
		s.timestamps + more.timestamps}
}

func decode(request []byte) pprofile.Profiles {
	return must((&pprofile.ProtoUnmarshaler{}).UnmarshalProfiles(request))
}

func hashStacks(dictionary pprofile.ProfilesDictionary) (names, positions []uint64) {
	functions := make([]uint64, dictionary.FunctionTable().Len())
	for i, function := range dictionary.FunctionTable().All() {
		if name := dictionary.StringTable().At(int(function.NameStrindex())); name != "" {
			functions[i] = maphash.String(seed, name)
		}
	}
	names, positions = make([]uint64, dictionary.StackTable().Len()), make([]uint64, dictionary.StackTable().Len())
	for i, stack := range dictionary.StackTable().All() {
		for _, index := range stack.LocationIndices().All() {
			location := dictionary.LocationTable().At(int(index))
			for _, line := range location.Lines().All() {
				if name := functions[line.FunctionIndex()]; name != 0 {
					names[i] = names[i]*31 + name
					positions[i] = positions[i]*31 + location.Address() + uint64(line.Line())<<32
				}
			}
		}
	}
	return names, positions
}

// hashAttributes gives 0 for each user_id.
func hashAttributes(dictionary pprofile.ProfilesDictionary) []uint64 {
	hashes := make([]uint64, dictionary.AttributeTable().Len())
	for i, attribute := range dictionary.AttributeTable().All() {
		if key := dictionary.StringTable().At(int(attribute.KeyStrindex())); key != "user_id" {
			hashes[i] = maphash.String(seed, key+"="+attribute.Value().AsString())
		}
	}
	return hashes
}

func sumUp[T int64 | uint64](numbers iter.Seq2[int, T]) (sum uint64) {
	for _, number := range numbers {
		sum += uint64(number)
	}
	return sum
}

func valueOf(sample pprofile.Sample) uint64 {
	if sample.Values().Len() == 0 {
		return uint64(sample.TimestampsUnixNano().Len())
	}
	return sumUp(sample.Values().All())
}

func count(data pprofile.Profiles) tally {
	t, dictionary := tally{}, data.Dictionary()
	names, positions := hashStacks(dictionary)
	attributes := hashAttributes(dictionary)
	addSample := func(c column, identity uint64, sample pprofile.Sample) {
		for _, index := range sample.AttributeIndices().All() {
			identity += attributes[index]
			c.hasUserID = c.hasUserID || attributes[index] == 0
		}
		value, stack := valueOf(sample), sample.StackIndex()
		t.add(c, sums{value, value * (identity ^ names[stack]), value * positions[stack],
			sumUp(sample.TimestampsUnixNano().All())})
	}
	for _, resource := range data.ResourceProfiles().All() {
		_, isEdited := resource.Resource().Attributes().Get(editedKey)
		instance, _ := resource.Resource().Attributes().Get("service.instance.id")
		instanceHash := maphash.String(seed, instance.AsString())
		for _, scope := range resource.ScopeProfiles().All() {
			for _, profile := range scope.Profiles().All() {
				sampleType := dictionary.StringTable().At(int(profile.SampleType().TypeStrindex()))
				for _, sample := range profile.Samples().All() {
					addSample(column{sampleType: sampleType, isEdited: isEdited}, instanceHash, sample)
				}
			}
		}
	}
	return t
}

func tallyOf(request []byte, isGzipped bool) tally {
	key := tallyKey{maphash.Bytes(seed, request), isGzipped}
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

// sumOf adds tallies up. `fate` may change a column and its sums, and says whether it is kept.
func sumOf(tallies []tally, fate func(*column, *sums) bool) tally {
	sum := tally{}
	for _, each := range tallies {
		for c, amounts := range each {
			if fate(&c, &amounts) {
				sum.add(c, amounts)
			}
		}
	}
	return sum
}
