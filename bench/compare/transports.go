package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/encoding"
	"google.golang.org/grpc/mem"
)

// The senders and the sink are Go's usual gRPC and HTTP, but move finished bytes, so that they cost next to nothing.

type transport string

const (
	byGRPC transport = "gRPC"
	byHTTP transport = "HTTP"

	grpcMethod = "/opentelemetry.proto.collector.profiles.v1development.ProfilesService/Export"
	httpPath   = "/v1development/profiles"
	patience   = 2 * time.Minute
)

var transports = []transport{byGRPC, byHTTP}

// bytesCodec sends a []byte, and gives what it receives to a func(mem.BufferSlice).
type bytesCodec struct{}

func (bytesCodec) Name() string { return "proto" }

func (bytesCodec) Marshal(message any) (mem.BufferSlice, error) {
	return mem.BufferSlice{mem.SliceBuffer(message.([]byte))}, nil
}

func (bytesCodec) Unmarshal(data mem.BufferSlice, take any) error {
	take.(func(mem.BufferSlice))(data)
	return nil
}

// alreadyGzip has gRPC label a message as gzip, and leave it as it is.
type alreadyGzip struct{ io.Writer }

func (alreadyGzip) Name() string                                   { return "gzip" }
func (alreadyGzip) Compress(out io.Writer) (io.WriteCloser, error) { return alreadyGzip{out}, nil }
func (alreadyGzip) Decompress(in io.Reader) (io.Reader, error)     { return in, nil }
func (alreadyGzip) Close() error                                   { return nil }

func init() {
	encoding.RegisterCodecV2(bytesCodec{})
	encoding.RegisterCompressor(alreadyGzip{})
}

// A sender has one connection, and sends one request at a time.
type sender struct {
	send  func(request []byte) error
	close func()
}

func isGzipped(f form) bool { return f == gzipped || f == fromCollector }

func grpcSender(address string, f form) sender {
	connection := must(grpc.NewClient("passthrough:"+address,
		grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithNoProxy()))
	var options []grpc.CallOption
	if isGzipped(f) {
		options = append(options, grpc.UseCompressor("gzip"))
	}
	send := func(request []byte) error {
		ctx, cancel := context.WithTimeout(context.Background(), patience)
		defer cancel()
		return connection.Invoke(ctx, grpcMethod, request, func(mem.BufferSlice) {}, options...)
	}
	return sender{send, func() { check(connection.Close()) }}
}

func httpSender(address string, f form) sender {
	client := http.Client{Transport: &http.Transport{DisableCompression: true}, Timeout: patience}
	header := http.Header{"Content-Type": {"application/x-protobuf"}}
	if f == json {
		header.Set("Content-Type", "application/json")
	} else if isGzipped(f) {
		header.Set("Content-Encoding", "gzip")
	}
	send := func(body []byte) error {
		request := must(http.NewRequest(http.MethodPost, "http://"+address+httpPath, bytes.NewReader(body)))
		request.Header = header
		response, err := client.Do(request)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		if text, err := io.ReadAll(response.Body); err != nil || response.StatusCode != http.StatusOK {
			return fmt.Errorf("%s: %q, %v", response.Status, text, err)
		}
		return nil
	}
	return sender{send, client.CloseIdleConnections}
}

func openSender(t transport, address string, f form) sender {
	if t == byGRPC {
		return grpcSender(address, f)
	}
	return httpSender(address, f)
}
