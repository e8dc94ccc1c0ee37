"""An instrumented program: `app.py grpc|http URL...` sends the same traces, metrics and logs to each of the URLs."""

import importlib
import sys

from opentelemetry._logs import SeverityNumber
from opentelemetry.sdk._logs import LoggerProvider
from opentelemetry.sdk._logs.export import InMemoryLogRecordExporter, SimpleLogRecordProcessor
from opentelemetry.sdk.metrics import MeterProvider
from opentelemetry.sdk.metrics.export import InMemoryMetricReader
from opentelemetry.sdk.metrics.view import ExponentialBucketHistogramAggregation, View
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from opentelemetry.trace import Link

EXPORTERS = {
    "traces": ("trace_exporter", "OTLPSpanExporter"),
    "metrics": ("metric_exporter", "OTLPMetricExporter"),
    "logs": ("_log_exporter", "OTLPLogExporter"),
}


def work():
    resource = Resource.create({"service.name": "shop", "größe": [1, 2]})
    spans, metrics, logs = InMemorySpanExporter(), InMemoryMetricReader(), InMemoryLogRecordExporter()
    tracing, logging = TracerProvider(resource=resource), LoggerProvider(resource=resource)
    tracing.add_span_processor(SimpleSpanProcessor(spans))
    logging.add_log_record_processor(SimpleLogRecordProcessor(logs))
    exponential = View(instrument_name="size", aggregation=ExponentialBucketHistogramAggregation())
    metering = MeterProvider([metrics], resource, views=[exponential])
    tracer, meter, logger = tracing.get_tracer("app", "1.0"), metering.get_meter("app"), logging.get_logger("app")

    with tracer.start_as_current_span("checkout", attributes={"cart": 3, "paid": True}) as checkout:
        with tracer.start_as_current_span("charge", links=[Link(checkout.get_span_context())]) as charge:
            charge.record_exception(ValueError("declined"))
            logger.emit(body={"card": ["declined", 402]}, severity_number=SeverityNumber.WARN)
        orders = meter.create_counter("orders")
        orders.add(1, {"country": "de"})
        orders.add(2, {"country": "jp"})
        meter.create_gauge("load").set(0.5)
        meter.create_histogram("latency", "s").record(0.25)
        meter.create_histogram("size", "By").record(4096)
    logger.emit(body="done 🔥")
    return {
        "traces": spans.get_finished_spans(),
        "metrics": metrics.get_metrics_data(),
        "logs": logs.get_finished_logs(),
    }


def main(transport, *urls):
    for signal, data in work().items():
        module, name = EXPORTERS[signal]
        exporter = getattr(importlib.import_module(f"opentelemetry.exporter.otlp.proto.{transport}.{module}"), name)
        for url in urls:
            result = exporter(endpoint=url if transport == "grpc" else f"{url}/v1/{signal}").export(data)
            if result.name != "SUCCESS":
                sys.exit(f"{url} did not take the {signal}")


if __name__ == "__main__":
    main(*sys.argv[1:])
