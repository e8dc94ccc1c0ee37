//go:build kafka

package main

import (
	"github.com/open-telemetry/opentelemetry-collector-contrib/exporter/kafkaexporter"
	"github.com/open-telemetry/opentelemetry-collector-contrib/receiver/kafkareceiver"
)

// Behind a build tag, as their libraries would add to the memory that the benchmark measures.
func init() {
	receivers = append(receivers, kafkareceiver.NewFactory())
	exporters = append(exporters, kafkaexporter.NewFactory())
}
