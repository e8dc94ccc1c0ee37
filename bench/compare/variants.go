package main

import (
	"encoding/binary"
	"fmt"
	"iter"
	"math/rand/v2"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
)

// This file makes many different requests out of one. It works on the wire format, because the Collector's own encoder
// would move the resource attributes into the string table, which agents do not.

// A table is one of the dictionary's, by its field number there.
type table protowire.Number

const (
	mappings table = iota + 1
	locations
	functions
	links
	texts
	attributes
	stacks
	tableEnd
)

// A layout says what the fields of a message hold: a table for indices into it, another layout, or a role.
// All other fields are copied.
type layout map[protowire.Number]any

type role int

const (
	resource role = iota
	profile
	values
	times
)

const (
	resourceProfilesField = 1
	dictionaryField       = 2
	samplesField          = 2
	neighbours            = 8 // entries trade places within so many, which keeps a request's size and its locality
	secondsApart          = 5
)

var (
	valueTypeLayout        = layout{1: texts, 2: texts}
	sampleLayout           = layout{1: stacks, 2: attributes, 3: links, 4: values, 5: times}
	profileLayout          = layout{1: valueTypeLayout, 2: sampleLayout, 3: times, 5: valueTypeLayout, 11: attributes}
	resourceProfilesLayout = layout{1: resource, 2: layout{2: profile}}
	entryLayouts           = map[table]layout{
		mappings:   {4: texts, 5: attributes},
		locations:  {1: mappings, 3: layout{1: functions}, 4: attributes},
		functions:  {1: texts, 2: texts, 3: texts},
		attributes: {1: texts, 3: texts},
		stacks:     {1: locations},
	}
)

type field struct {
	number protowire.Number
	kind   protowire.Type
	value  []byte // without the tag and any length
}

func fieldsOf(message []byte) iter.Seq[field] {
	return func(yield func(field) bool) {
		for len(message) > 0 {
			number, kind, tagSize := protowire.ConsumeTag(message)
			size := protowire.ConsumeFieldValue(number, kind, message[tagSize:])
			value := message[tagSize : tagSize+size]
			if kind == protowire.BytesType {
				value, _ = protowire.ConsumeBytes(value)
			}
			message = message[tagSize+size:]
			if !yield(field{number, kind, value}) {
				return
			}
		}
	}
}

func (f field) appendTo(out []byte) []byte {
	out = protowire.AppendTag(out, f.number, f.kind)
	if f.kind == protowire.BytesType {
		return protowire.AppendBytes(out, f.value)
	}
	return append(out, f.value...)
}

func appendDelimited(out []byte, number protowire.Number, value []byte) []byte {
	return field{number, protowire.BytesType, value}.appendTo(out)
}

// An original is a workload's request, taken apart.
type original struct {
	resources      [][]byte
	entries        [tableEnd][][]byte
	isFunctionName map[uint64]bool
}

func takeApart(request []byte) *original {
	o := &original{isFunctionName: map[uint64]bool{}}
	for part := range fieldsOf(request) {
		if part.number == resourceProfilesField {
			o.resources = append(o.resources, part.value)
			continue
		}
		for entry := range fieldsOf(part.value) {
			o.entries[entry.number] = append(o.entries[entry.number], entry.value)
		}
	}
	for _, function := range o.entries[functions] {
		for f := range fieldsOf(function) {
			if index, _ := protowire.ConsumeVarint(f.value); f.number == 1 {
				o.isFunctionName[index] = true
			}
		}
	}
	return o
}

// A variant is the state of writing one request, which may hold several copies of the original.
type variant struct {
	*original
	serial, copy int
	random       *rand.Rand
	places       [tableEnd][]uint64 // where each entry goes, within its copy
}

// shuffled gives a new place to each of so many things, but for the first. It is the same for the same count, so that
// the columns of one recording stay in step.
func (v *variant) shuffled(count int) []uint64 {
	random := rand.New(rand.NewPCG(uint64(v.serial), uint64(count)))
	places := make([]uint64, count)
	for i := 1; i < count; i++ {
		other := i - random.IntN((i-1)%neighbours+1)
		places[i] = places[other]
		places[other] = uint64(i)
	}
	return places
}

// withSamplesShuffled keeps gzip from finding one request's samples again in the next of a batch.
func (v *variant) withSamplesShuffled(profile []byte) (out []byte) {
	fields := slices.Collect(fieldsOf(profile))
	samples := slices.DeleteFunc(slices.Clone(fields), func(f field) bool { return f.number != samplesField })
	places := v.shuffled(len(samples))
	for _, f := range fields {
		if f.number == samplesField {
			f, places = samples[places[0]], places[1:]
		}
		out = f.appendTo(out)
	}
	return out
}

func (v *variant) index(t table, old uint64) uint64 {
	if old == 0 {
		return 0
	}
	return v.places[t][old] + uint64(v.copy*(len(v.places[t])-1))
}

func (v *variant) sometimesDouble(value uint64) uint64 {
	if v.random.IntN(8) == 0 {
		return 2 * value
	}
	return value
}

func mapVarints(packed []byte, change func(uint64) uint64) []byte {
	out := make([]byte, 0, len(packed)+binary.MaxVarintLen64)
	for len(packed) > 0 {
		value, size := protowire.ConsumeVarint(packed)
		out, packed = protowire.AppendVarint(out, change(value)), packed[size:]
	}
	return out
}

func (v *variant) later(packed []byte) (out []byte) {
	for ; len(packed) > 0; packed = packed[8:] {
		out = binary.LittleEndian.AppendUint64(out, binary.LittleEndian.Uint64(packed)+uint64(v.serial)*secondsApart*1e9)
	}
	return out
}

func (v *variant) withInstance(resource []byte) []byte {
	value := appendDelimited(nil, 1, fmt.Appendf(nil, "%d-%d", v.serial, v.copy))
	pair := appendDelimited(appendDelimited(nil, 1, []byte("service.instance.id")), 2, value)
	return appendDelimited(append([]byte(nil), resource...), 1, pair)
}

func (v *variant) rewrite(message []byte, fields layout) []byte {
	out := make([]byte, 0, len(message)+len(message)/8)
	for f := range fieldsOf(message) {
		switch held := fields[f.number].(type) {
		case layout:
			f.value = v.rewrite(f.value, held)
		case table:
			f.value = mapVarints(f.value, func(old uint64) uint64 { return v.index(held, old) })
		case role:
			switch held {
			case resource:
				f.value = v.withInstance(f.value)
			case profile:
				f.value = v.rewrite(v.withSamplesShuffled(f.value), profileLayout)
			case values:
				f.value = mapVarints(f.value, v.sometimesDouble)
			case times:
				f.value = v.later(f.value)
			}
		}
		out = f.appendTo(out)
	}
	return out
}

func (v *variant) appendEntries(out []byte, t table) []byte {
	moved := make([][]byte, len(v.entries[t]))
	for i, entry := range v.entries[t] {
		if fields := entryLayouts[t]; fields != nil {
			entry = v.rewrite(entry, fields)
		} else if t == texts && v.copy > 0 && v.isFunctionName[uint64(i)] {
			entry = fmt.Appendf(nil, "%s%d", entry, v.copy)
		}
		moved[v.places[t][i]] = entry
	}
	for i, entry := range moved {
		if i > 0 || v.copy == 0 {
			out = appendDelimited(out, protowire.Number(t), entry)
		}
	}
	return out
}

// vary gives a request with its own instance id, times and values, and its own order of samples and in every table.
// Each further copy in it has other function names, so that the dictionary grows with the samples.
func (o *original) vary(serial, copies int) (request []byte) {
	v := variant{original: o, serial: serial, random: rand.New(rand.NewPCG(uint64(serial), 0))}
	for t, entries := range o.entries {
		v.places[t] = v.shuffled(len(entries))
	}
	for v.copy = range copies {
		for _, each := range o.resources {
			request = appendDelimited(request, resourceProfilesField, v.rewrite(each, resourceProfilesLayout))
		}
	}
	var dictionary []byte
	for t := mappings; t < tableEnd; t++ {
		for v.copy = range copies {
			dictionary = v.appendEntries(dictionary, t)
		}
	}
	return appendDelimited(request, dictionaryField, dictionary)
}
